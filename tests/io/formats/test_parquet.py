import pyarrow as pa
import pytest
from pyarrow import parquet

from gpusos import read
from tests.io.files import documents, save


def test_typed_columns_become_ids_and_texts():
    table = pa.table({"id": [7, 2**60], "title": pa.array(["A", "B"]).dictionary_encode(), "text": ["one", None]})
    parquet.write_table(table, "a.parquet", row_group_size=1)
    assert documents(read("a.parquet")) == [("7", "A one"), (str(2**60), "B ")]


def test_another_format_under_its_name():
    with pytest.raises(ValueError, match=r"a\.parquet: is damaged, cut short or not Parquet"):
        read(save("a.parquet", "id,text\n1,one\n"))

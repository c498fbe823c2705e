import pyarrow as pa
import pytest
from pyarrow import parquet

from gpusos import read
from tests.io.files import save

ROWS = [[1.0, 2.0], [3.0, 4.0]]


def saved(**columns):
    parquet.write_table(pa.table(columns), "a.parquet", row_group_size=1)
    return "a.parquet"


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), 2), pa.large_list(pa.float32())])
def test_a_list_column_holds_the_vectors(kind):
    papers = read(saved(id=["a", "b"], title=["A", "B"], embedding=pa.array(ROWS, kind)))
    assert (papers.vectors.tolist(), papers.vectors.dtype, papers.texts) == (ROWS, "float32", None)
    assert (papers.ids, papers.titles.to_pylist()) == (["a", "b"], ["A", "B"])


def test_other_lists_do_not_displace_the_text_unless_asked():
    path = saved(text=["a", "b"], scores=ROWS)
    assert read(path).texts.to_pylist() == ["a", "b"]
    assert read(path, text="scores").vectors.tolist() == ROWS
    assert read(saved(text=["a", "b"], embedding=ROWS), text="text").vectors is None


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [[1.0, 2.0], [3.0]]}, "1 numbers in row 1"),
        ({"x": [None, [3.0]]}, "0 numbers in row 0"),
        ({"x": [[1.0, None]]}, "missing numbers"),
        ({"x": ROWS, "y": ROWS}, "several columns"),
    ],
)
def test_unusable_vectors(columns, message):
    with pytest.raises(ValueError, match=message):
        read(saved(**columns))


@pytest.mark.parametrize("cells", [("[1, 2.0]", "[3e0, +4]"), ("[1. 2.]", "[ 3.\n 4.]"), ("1,2", "3,4")])
@pytest.mark.parametrize("text", [None, "embedding"])
def test_vectors_that_a_csv_spells_out(cells, text):
    path = save("a.csv", "text,embedding\n" + "".join(f'car,"{cell}"\n' for cell in cells))
    assert read(path, text=text).vectors.tolist() == ROWS


def test_a_vector_that_numpy_shortened_is_refused_and_words_are_no_vector():
    with pytest.raises(ValueError, match="holds more than numbers"):
        read(save("a.csv", "x\n[1. ... 2.]\n"), text="x")
    assert read(save("a.csv", "text,vector\nMalaria,mosquito\n")).vectors is None

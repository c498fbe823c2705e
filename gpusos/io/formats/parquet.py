"""Parquet."""

import pyarrow as pa

from gpusos.io.source import Records, Source

_BATCH_ROWS = 2**11  # decoding a column of lists takes several times its size


def read_parquet(source: Source) -> Records:
    from pyarrow import parquet  # slow to import, and most runs do without

    data = source.read_bytes()
    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        table = pa.Table.from_batches(file.iter_batches(_BATCH_ROWS), file.schema_arrow)
        table.validate(full=True)  # compiled loops trust the offsets and the UTF-8
        return Records(table)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ValueError(f"is damaged, cut short or not Parquet ({error})") from error

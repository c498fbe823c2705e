"""Parquet."""

import pyarrow as pa

from gpusos.io.source import Records, Source


def read_parquet(source: Source) -> Records:
    from pyarrow import parquet  # slow to import, and most runs do without

    data = source.read_bytes()
    try:
        return Records(parquet.ParquetFile(pa.BufferReader(data)).read())
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"is damaged, cut short or not Parquet ({error})") from error

"""Small valid files of every format, with three documents each."""

import gzip
import io
import json
import zipfile
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from scipy import sparse

from gpusos.io.writers import write_csv, write_excel
from tests.io.exports import EXPORTS

PAPERS = [
    {"id": "007", "title": "Café owls", "text": 'They "hunt",\nat night. © 2020 IEEE.', "year": 2020},
    {"id": "1e5", "title": "Night moths", "text": "Owls hunt them – naïve", "year": 2021},
    {"id": "NA", "title": "=Bees", "text": "[No abstract available]", "year": 1999},
]
VECTORS = np.array([[1, 0, 2], [0, 1, 2], [3, 1, 0]], np.float32)


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def open_document(rows):
    """The least that makes an OpenDocument spreadsheet."""

    def cell(value):
        kind = 'o:value-type="string"' if isinstance(value, str) else f'o:value-type="float" o:value="{value}"'
        paragraphs = "".join(f"<text:p>{line}</text:p>" for line in str(value).split("\n"))
        return f"<table:table-cell {kind.replace('o:', 'office:')}>{paragraphs}</table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:spreadsheet><table:table table:name="Data">{body}</table:table></office:spreadsheet>',
    }
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return stream.getvalue()


@cache
def samples():
    """The content of each, by its name."""
    table = pa.Table.from_pylist(PAPERS)
    cited = table.append_column("references", [[["a", "b"], [], ["a"]]]).append_column("doi", [["10.1/a", "", None]])
    embedded = table.append_column("embedding", [VECTORS.tolist()])
    csv = written(lambda stream: write_csv(table, stream))

    def lines(table):
        return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in table.to_pylist()).encode()

    return {name: (content * 3).encode() for name, (content, *_) in EXPORTS.items()} | {
        "a.csv": csv,
        "a.csv.gz": gzip.compress(csv, mtime=0),
        "a.csv.zst": pa.compress(csv, "zstd", asbytes=True),
        "wide.csv": csv.decode().encode("utf-16"),
        "legacy.csv": csv.decode().encode("cp1252"),
        "a.tsv": written(lambda stream: write_csv(table, stream, "\t")),
        "a.json": json.dumps({"results": cited.to_pylist()}).encode(),
        "a.jsonl": lines(cited),
        "embedded.jsonl": lines(embedded),
        "a.parquet": written(lambda stream: pa.parquet.write_table(cited, stream, compression="none")),
        "embedded.parquet": written(lambda stream: pa.parquet.write_table(embedded, stream, compression="none")),
        "a.xlsx": written(lambda stream: write_excel([table], stream)),
        "a.ods": open_document([PAPERS[0], *(paper.values() for paper in PAPERS)]),
        "a.npy": written(lambda stream: np.save(stream, VECTORS)),
        "a.npz": written(lambda stream: np.savez(stream, vectors=VECTORS, id=["a", "b", "c"])),
        "sparse.npz": written(lambda stream: sparse.save_npz(stream, sparse.csr_array(VECTORS), compressed=False)),
    }

import pyarrow as pa

from gpusos import Collection

FIELDS = ("title", "abstract", "year", "doi", "accessions", "references")
FIELDS += ("authors", "journal", "volume", "issue", "pages", "type")


def collection(*records):
    """Records as the readers deliver them. A record is a dict of `FIELDS`, and may name its `id` and `source`."""
    titles = [record.get("title", f"title{position}") for position, record in enumerate(records)]
    texts = [f"{title} {record.get('abstract', '')}" for title, record in zip(titles, records, strict=True)]
    return Collection(
        ids=[record.get("id", f"r{position}") for position, record in enumerate(records)],
        texts=pa.array(texts),
        titles=pa.array(titles),
        columns=pa.table({name: [record.get(name) for record in records] for name in FIELDS}),
        sources=[record.get("source", "") for record in records],
    )

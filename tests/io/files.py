from pathlib import Path


def save(name, content, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return path


def documents(collection):
    return list(zip(collection.ids, collection.texts.to_pylist(), strict=True))

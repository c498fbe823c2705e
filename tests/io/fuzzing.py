"""Damaged files, and the whole way that a file takes through the product."""

import gpusos
from gpusos.io.writing import TABLE_SUFFIXES, write_table

TOKENS = [
    *(bytes([code]) for code in b"\0\t\n\r \"'(),;@[\\]{|}\x1b\x81\xc3\xff"),
    *(text.encode() for text in ("©", "\ufeff", "\u2028", "😀", "\\ud83d", "null", "1e999", "9" * 30, "; (1999)")),
    *(text.encode() for text in ('{"a":', "\\emph{", "\\frac", "\\begin{", "$", "\nER\n", "\nTY  - ", "\n   ")),
]


def mutated(content, others, random, longest=2000):
    """One to three of: a cut, a flip, a gap, a token, a repeat, a splice, a very long run, deep nesting."""
    for _ in range(random.choice([1, 1, 2, 3])):
        start = random.randrange(len(content) + 1)
        end = min(len(content), start + random.choice([1, 2, 8, 60]))
        head, piece, tail = content[:start], content[start:end], content[end:]
        other, token = random.choice(others), random.choice(TOKENS)
        opening, closing = random.choice([(b"[", b"]"), (b"{", b"}"), (b'{"a":', b"}"), (b"\\emph{", b"}")])
        content = random.choice(
            [
                head,
                head + bytes(byte ^ (1 << random.randrange(8)) for byte in piece[:1]) + piece[1:] + tail,
                head + random.randbytes(len(piece)) + tail,
                head + tail,
                head + token + piece + tail,
                head + piece * random.choice([2, 10, longest // 10]) + tail,
                head + other[random.randrange(len(other)) :],
                head + token * longest + piece + tail,
                head + opening * longest + piece + closing * longest + tail,
            ]
        )
    return content


def use(path, random):
    """Whether the file gives a table of neighbours. If not, it must be refused with a ValueError that names it."""
    try:
        papers = gpusos.read(path)
    except ValueError as error:
        assert str(error).startswith(f"{path}: "), error
        assert not isinstance(error.__cause__, UnicodeError), error
        assert len(str(error)) < 5000
        return False
    assert len(papers.ids) == (papers.vectors.shape[0] if papers.texts is None else len(papers.texts))
    papers.columns.validate(full=True)
    try:
        found = gpusos.Similarity(device="cpu").fit(papers).neighbors(k=2).to_table()
    except ValueError:  # no words, or numbers that are not finite
        return False
    if papers.titles is not None:
        found = found.append_column("title", papers.titles.take(found[0]))
    try:
        write_table(found, f"out{random.choice(TABLE_SUFFIXES)}")
    except ValueError as error:
        assert "Excel holds" in str(error)
    return True

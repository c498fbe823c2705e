import random

import pytest

from gpusos.base.buffers import pack
from gpusos.bibliography.references import NO_WORK, identify, parse

LONG = "Modelling the flight of the common swift"


def works_of(texts):
    references = parse(pack(texts))
    rows = references.to_pylist()
    return {
        text: tuple(rows[at].values()) for text, at in zip(texts, identify(references), strict=True) if at != NO_WORK
    }


def works_one_by_one(texts):
    """The documented rule, with each reference held against all those that are fuller."""
    parsed = {text: tuple(row.values()) for text, row in zip(texts, parse(pack(texts)).to_pylist(), strict=True)}
    parsed = {text: parts for text, parts in parsed.items() if parts[0] or parts[3]}
    works = {}
    for own in sorted(set(parsed.values()), key=lambda parts: (not parts[0], parts.count(""), parts)):
        doi, author, year, source, volume, page, _ = own
        if doi:
            matches = {work for other, work in works.items() if other[0] == doi}
        else:
            alike = [(other, work) for other, work in works.items() if other[1:3] == (author, year)]
            matches = {work for other, work in alike if author and page and other[4:6] == (volume, page)} or {
                work
                for other, work in alike
                if other[3] == source and all(a == b or not a or not b for a, b in zip(own[4:], work[4:], strict=True))
            }
        works[own] = matches.pop() if len(matches) == 1 else own
    return {text: works[parts] for text, parts in parsed.items()}


@pytest.mark.parametrize(
    ("texts", "works"),
    [
        (["DOE.J, 2001, DATA, DOI 10.1/a", "Dough J, 2002, J DATA, DOI 10.1/A"], 1),
        (["Doe J, 2001, DATA, V1, P2, DOI 10.1/a", "DOE JA, 2001, DATA, V1", "Doe J., 2001, DATA"], 1),
        (["Doe J, 2001, J DATA, V1, P2", "Doe, J., A title (2001) Journal of Data, 1, pp. 2-9"], 1),
        (["Doe J, 2001, BIG BOOK, P7", "Doe J, 2001, BIG BOOK, P90"], 1),
        (["Doe J, 2001, DATA, DOI 10.1/a", "Doe J, 2001, DATA, DOI 10.1/b"], 2),
        (["Doe J, 2001, DATA, V1, P2", "Doe J, 2001, DATA, V1, P30"], 2),
        (["Doe J, 2001, DATA, V1, P2", "Doe J, 2001, DATA, V1, P30", "Doe J, 2001, DATA"], 3),
        (["Doe J., Cats, Data, 1, (2001)", "Doe J., Dogs, Data, 1, (2001)"], 2),
        (["Doe, JA, 2001, J DATA, V1, P2", "Doe JA, 2001, J DATA, V1, P2", "Doe, J. A., 2001, J DATA"], 1),
        ([f"Doe, J., {LONG} (2001) Data, 1, pp. 2-9", f"Doe, J., {LONG}s (2001) J. Data Sci., 1, pp. 70-79"], 1),
        ([f"Doe, J., {LONG} (2001) Proc. Data, 1, pp. 2-9", f"Doe, J., {LONG} (2001) First Meeting on Data"], 1),
        ([f"Doe, J., {LONG} (2001) Data, 1, pp. 2-9", f"Doe, J., {LONG} (2001) Facts, 5, pp. 70-79"], 2),
        ([f"Doe, J., {LONG} I (2001) Data, 1, pp. 2-9", f"Doe, J., {LONG} II (2001) Data, 1, pp. 10-19"], 2),
        (["Doe, J., Editorial (2001) Data, 1, pp. 2-9", "Doe, J., Editorial (2001) Data, 1, pp. 70-79"], 2),
        (["Doe J, 2001, DATA", "Doe K, 2001, DATA", "Doe J, 2002, DATA", "Doe J, 2001, FACTS"], 4),
    ],
)
def test_references_mean_the_same_works_in_any_order(texts, works):
    assert len(set(works_of(texts).values())) == works
    assert works_of(texts) == works_of(texts[::-1])


@pytest.mark.parametrize("count", [30, 100, 400])
def test_crowded_references_are_matched_as_one_by_one(count):
    pick = random.Random(count).choice

    def reference():
        year, source, volume, page = pick([2001, 2002]), pick(["DATA", "FACTS", "NA"]), pick("123"), pick("123")
        place = pick(["", f", V{volume}", f", V{volume}, P{page}"]) + pick(["", "", f", DOI 10.1/{pick(range(40))}"])
        scopus = f"{pick(['Doe', 'Roe'])}, J., {pick(['Cats', 'Dogs'])} ({year}) {source}, {volume}, pp. {page}-9"
        return pick([f"{pick(['Doe J', 'Roe J', '[Anonymous]'])}, {year}, {source}{place}"] * 3 + [scopus])

    texts = [reference() for _ in range(count)]
    assert works_of(texts) == works_one_by_one(texts)

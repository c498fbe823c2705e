from collections import namedtuple

import pytest

from gpusos.base.buffers import pack
from gpusos.bibliography.references import parse

Reference = namedtuple("Reference", "doi author year source volume page title", defaults=[""] * 7)

ARTICLE = Reference(author="vandoej", year="2001", source="jdata", volume="12", page="34")
BOOK = Reference(author="doej", year="2001", source="bigbook")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("VAN DOE JA, 2001, J DATA, V12, P34", ARTICLE),
        ("van Doe J. A., 2001, J DATA, V12, pD34, DOI 10.1234/A(2001)b", ARTICLE._replace(doi="10.1234/a(2001)b")),
        ("Van Doé, J.A., Roe, B., (2001) J. Data, 12 (3), p. 34", ARTICLE),
        ("Van Doe, J., On, and off (2001) J. Data, 12, pp. 34-56. , Oct", ARTICLE._replace(title="onandoff")),
        ("van Doe J.A.; Roe B., On, and off, J Data, 12, 3, pp. 34-56, (2001)", ARTICLE._replace(title="onandoff")),
        ("Doe Jane, 2001, BIG BOOK, P7", BOOK),
        ("Doe, J., (2001) Big Book, , Big Press", BOOK),
        ("Doe J., Big Book, (2001)", BOOK),
        ("[Anonymous], 2001, BIG BOOK", BOOK._replace(author="")),
        ("Doe J, IN PRESS", Reference(source="doejinpress")),
        ("[Anonymous], 2001, NO TITLE CAPTURED", Reference(year="2001")),
        (" ", Reference()),
        ("Doe\xa0J,  2001, BIG\nBOOK ", BOOK),
        ("Weiß, É., (2001) Big Book", BOOK._replace(author="weisse")),
        ("ΔΙΟΣ Α, 2001, ΛΟΓΟΣ", Reference(author="διοσα", year="2001", source="λογοσ")),
        ("Διός Α., Λόγος, (2001)", Reference(author="διοσα", year="2001", source="λογοσ")),
    ],
)
def test_parse(text, expected):
    assert parse(pack([text])).to_pylist() == [expected._asdict()]


@pytest.mark.parametrize("place", ["Journal of Owls, Bats, and Moths, 8 (1)", "Proceedings on Owls, vol. 8"])
def test_older_scopus_keeps_volume_and_page_after_a_long_source(place):
    (reference,) = parse(pack([f"Doe, J., Night flight (1998) {place}, pp. 159-188"])).to_pylist()
    assert (reference["volume"], reference["page"]) == ("8", "159")

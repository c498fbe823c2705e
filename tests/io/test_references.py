import pytest

from gpusos.io.references import split_references

STYLES = {
    "web of science": ["Lee A, 1999, AUK, DOI 10.1002/(SICI)1(1999)3.0.CO;2-X", "[Anonymous], 2001, IBIS"],
    "older scopus": [
        "Lee, A., Wu, B.-C., Owls; a review (1999) Auk, 3, pp. 1-9",
        "(2001) Night, , Li, C., Ed.; Wiley: London",
        "van Eck, N.J., Maps, in press",
        "Ng, D., (2003) In Birds; Lu, P., Eds.; MIT Press",
        "http://example.org/owls",
    ],
    "newer scopus": [
        "Lee A.; Wu B.C., Owls; a review, Auk, 3, pp. 1-9, (1999)",
        "Night, (2001)",
        "Ng D., Without a year",
        "van Eck N.J.; Åberg Ö., Maps, (2010)",
    ],
}


@pytest.mark.parametrize("style", STYLES)
def test_references_are_split_between_and_not_within(style):
    assert split_references(["; ".join(STYLES[style]), ""]).to_pylist() == [STYLES[style], []]

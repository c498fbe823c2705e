import pytest

from gpusos.base.buffers import pack
from gpusos.bibliography.fields import find_dois


@pytest.mark.parametrize(
    ("text", "doi"),
    [
        ("https://doi.org/10.1234/ABC", "10.1234/abc"),
        ("https://doi.org/10.1234%2Fabc, PMID: 7", "10.1234/abc"),
        ("(doi:10.1234/a(01)b).", "10.1234/a(01)b"),
        ("DOI [10.1234/abc, DOI 10.1234/ABC;EPUB]", "10.1234/abc"),
        ("DOI DOI 10.1234/a\\_b.", "10.1234/a_b"),
        ("10.1234/(SICI)1-2(199)4:6<3::AID-A1>3.0.CO;2-9", "10.1234/(sici)1-2(199)4:6<3::aid-a1>3.0.co;2-9"),
        ("NA", ""),
        ("10.1234/abc\xa0(print)", "10.1234/abc"),
        ("", ""),
    ],
)
def test_find_doi(text, doi):
    assert find_dois(pack(["none", text])).to_pylist() == ["", doi]

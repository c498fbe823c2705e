import pytest

from gpusos.bibliography.works import identify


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
        (["Doe J, 2001, DATA", "Doe K, 2001, DATA", "Doe J, 2002, DATA", "Doe J, 2001, FACTS"], 4),
    ],
)
def test_references_mean_the_same_works_in_any_order(texts, works):
    assert len(set(identify(texts).values())) == works
    assert identify(texts) == identify(reversed(texts))

import numpy as np
import pytest
import scipy.sparse as sp

import gpusos
from tests.bibliography.records import collection

ANN, BOB, CAI = "Ann A, 2001, DATA, V1, P2, DOI 10.1/ann", "Bob B, 2002, BIG BOOK", "Cai C, 2003, FACTS"
RECORDS = collection(
    {"references": [CAI, BOB, ANN]},
    {"references": ["ANN A, 2001, DATA, V1, P2", BOB, f"{BOB}, P7"]},
    {"references": [ANN, "[No title captured]"]},
    {},
)


def test_coupling_is_the_cosine_of_the_reference_lists(device):
    coupled = gpusos.coupling(RECORDS)
    scores = gpusos.Similarity(order=1, device=device).fit(coupled).matrix()
    np.testing.assert_allclose(scores[0], [1, 2 / 6**0.5, 1 / 3**0.5, 0], atol=1e-5)
    assert (coupled.ids, coupled.titles) == (RECORDS.ids, RECORDS.titles)
    assert coupled.notes == [
        "3 of 4 records cite references, to 3 different works",
        "references that name no work, and were left out: 1",
    ]
    assert RECORDS.notes == []


def test_cocitation_compares_the_works_that_are_cited_often_enough():
    works = gpusos.cocitation(RECORDS)
    assert works.ids == ["10.1/ann", BOB]
    assert works.titles.to_pylist() == [ANN, BOB]
    assert works.columns["citations"].to_pylist() == [3, 2]
    assert works.vectors.toarray().tolist() == [[1, 1, 1, 0], [1, 1, 0, 0]]
    assert gpusos.cocitation(RECORDS, min_citations=1).ids == ["10.1/ann", BOB, CAI]


@pytest.mark.parametrize(("least", "message"), [(4, "only by 3 at most"), (0, "min_citations must be at least 1")])
def test_an_impossible_citation_count_is_refused(least, message):
    with pytest.raises(ValueError, match=message):
        gpusos.cocitation(RECORDS, min_citations=least)


@pytest.mark.parametrize("build", [gpusos.coupling, gpusos.cocitation])
def test_input_without_references_is_refused(build):
    with pytest.raises(ValueError, match="no record has cited references"):
        build(collection({}, {}))
    with pytest.raises(TypeError, match="expected a Collection"):
        build(["a text"])


# Author, year and source alone would couple two more pairs in savedrecs.txt, through two papers with different DOIs.
@pytest.mark.parametrize(
    ("name", "pairs"),
    [("savedrecs.txt", 125), ("wos-tab-utf16.txt", 125), ("scopus-older.csv", 348), ("scopus-newer.csv", 13)],
)
def test_coupled_pairs_in_real_exports(shared_data, name, pairs):
    model = gpusos.Similarity(order=1).fit(gpusos.coupling(gpusos.read(shared_data / "exports" / name)))
    assert sp.triu(model.pairs(1e-4)).nnz == pytest.approx(pairs, rel=0.01)


def test_pearson_profiles_of_real_cocitations(shared_data):
    works = gpusos.cocitation(gpusos.read(shared_data / "exports" / "savedrecs.txt"))
    first = gpusos.Similarity(order=1).fit(works).matrix()
    second = gpusos.Similarity(profile="pearson", diagonal="keep").fit(works).matrix()
    np.testing.assert_allclose(second, np.corrcoef(first), atol=1e-4)
    assert works.titles[0].as_py().startswith("KAMADA T, 1989")


def test_clusters_of_cited_works_are_named_by_the_titles_that_cite_them(tmp_path):
    pytest.importorskip("graspologic_native")
    cited = {"Swifts": ["Ann A, 2001, J ZOOL, V23, P1", "Bob B, 2002, J ZOOL, V23, P2"], "Ships": [ANN, CAI]}
    records = collection(*[{"title": title, "references": works} for title, works in cited.items()] * 4)
    works = gpusos.cocitation(records)
    assert works.columns["citing_titles"][0].as_py() == "Swifts\nSwifts\nSwifts"
    gpusos.Similarity().fit(works).save(tmp_path / "model", texts=False)
    model = gpusos.load(tmp_path / "model")
    assert gpusos.cluster_names(model, gpusos.cluster(model)) == ["swifts", "ships"]


def test_a_work_that_is_cited_with_other_pages_or_sources_comes_once(shared_data):
    works = gpusos.cocitation(gpusos.read(shared_data / "exports" / "scopus-older.csv")).titles.to_pylist()
    for author, year in (("Hardy", 2004), ("Reddy", 1993), ("Matsuno", 2003)):
        assert sum(work.startswith(author) and f"({year})" in work for work in works) == 1


@pytest.mark.parametrize("derive", [gpusos.cocitation, gpusos.dedupe])
def test_an_input_that_no_document_comes_from_is_not_written_over(derive, tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    content = "title,doi,references\n" + "".join(f'Owls {n},10.1/{n},"{BOB}; {CAI}"\n' for n in range(3))
    for file in files:
        file.write_text(content)
    derived = derive(gpusos.read(files))
    with pytest.raises(ValueError, match="one of the inputs"):
        gpusos.write_map(gpusos.Similarity().fit(derived), files[1])
    with pytest.raises(ValueError, match="one of the inputs"):
        gpusos.write(derived, files[1])
    assert files[1].read_text() == content

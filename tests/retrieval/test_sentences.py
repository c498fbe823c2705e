import pytest

import gpusos

REPORTS = [f"Report r{row} opens. It covers {'zebras' if row % 50 == 7 else 'cows'}. Done." for row in range(200)]


@pytest.mark.parametrize(
    "parts",
    [
        ["Mr. Smith met J. Doe in the U.S. on Monday.", "It cost 3.5 dollars!", "Really"],
        ['"Why?" she asked.', '"It\'s over."', "So it's.", "Yes."],
        ["the flow is laminar .", "see fig. 3, e.g. its left half ."],
        ["今日は晴れ。", "明日は雨。"],
        [],
    ],
)
def test_sentences_end_where_a_reader_would_stop(parts):
    assert gpusos.sentences([" ".join(parts)]).texts.to_pylist() == parts


def test_sentences_keep_their_document():
    found = gpusos.sentences(["One\nline\n\nTwo", None, "Three."])
    assert list(zip(found.ids, found.texts.to_pylist(), strict=True)) == [
        ("0", "One line"),
        ("0", "Two"),
        ("2", "Three."),
    ]
    assert len(gpusos.sentences([])) == 0


@pytest.mark.parametrize("most", [600, 601])
def test_a_limit_that_is_not_passed_changes_nothing(most):
    found = gpusos.sentences(REPORTS, "zebras", max_sentences=most)
    assert (found.texts, found.notes) == (gpusos.sentences(REPORTS).texts, [])


def test_beyond_the_limit_documents_are_drawn_from_all_over():
    found = gpusos.sentences(REPORTS, max_sentences=60)
    rows = [int(name) for name in found.ids[::3]]
    assert found.texts.to_pylist()[::3] == [f"Report r{row} opens." for row in sorted(rows)]
    assert {row // 50 for row in rows} == {0, 1, 2, 3}
    assert found.notes[0].startswith("60 sentences were taken from 20 of 200 documents")


@pytest.mark.parametrize("from_model", [False, True])
def test_the_documents_that_match_the_query_are_among_them(from_model, device):
    documents = gpusos.Similarity(device=device).fit(REPORTS) if from_model else REPORTS
    found = gpusos.sentences(documents, "zebras", max_sentences=31)
    matching = [name for name, text in zip(found.ids, found.texts.to_pylist(), strict=True) if "zebras" in text]
    assert (len(found), matching) == (31, ["7", "57", "107", "157"])


def test_one_long_document_keeps_its_matching_sentences():
    found = gpusos.sentences([" ".join(REPORTS)], "zebras", max_sentences=10).texts.to_pylist()
    assert (len(found), found.count("It covers zebras.")) == (10, 4)


@pytest.mark.parametrize(("options", "message"), [({"max_sentences": 0}, "max_sentences"), ({"query": 1}, "string")])
def test_mistakes_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gpusos.sentences(REPORTS, **options)

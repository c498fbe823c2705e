import numpy as np
import pyarrow as pa
import pytest

from gpusos import Similarity, read
from gpusos.io.boilerplate import without_boilerplate
from tests.io.files import save


def cleaned(*texts):
    result, changed = without_boilerplate(pa.array(texts, pa.large_string()))
    return result.to_pylist(), changed


@pytest.mark.parametrize(
    "notice",
    [
        "© 2019 Elsevier B.V. All rights reserved.",
        "(C) 2014 Elsevier Ltd. All rights reserved.",
        "Copyright © 2015 John Wiley & Sons, Ltd.",
        "Copyright 2003 Wiley-Liss, Inc.",
        "Crown Copyright (C) 2013 Published by Elsevier Ltd.",
        "© The Author(s), under exclusive licence to Springer Nature 2025.",
        "Published by Elsevier Inc.",
        "© 2020 Li et al. This is an open access article under the CC BY license (http://example.org/by/4.0/).",
        "© 2019" + " Издательство" * 22,
        "(PsycINFO Database Record (c) 2016 APA, all rights reserved)",
    ],
)
@pytest.mark.parametrize("abstract", ["It works.", "Ça marche très bien. " * 40 + "(It does.)"], ids=["short", "long"])
def test_a_closing_notice_is_cut(abstract, notice):
    assert cleaned("Other.", f"{abstract} {notice}") == (["Other.", abstract], 1)


@pytest.mark.parametrize("text", ["[No abstract available]", "No abstract available.", " [no abstract] ", "N/A"])
def test_a_placeholder_is_empty(text):
    assert cleaned(text) == ([""], 1)


@pytest.mark.parametrize(
    "text",
    [
        "We study law. Copyright protects authors.",
        "Three steps. (c) The last is hardest.",
        "We analysed it in MATLAB© and found nothing.",
        "© 2017 Elsevier Ltd We measured tides.",
        "© 2020 Société de chimie. All rights reserved. We measured tides.",
        " © 2017 Elsevier Ltd We measured tides.",
        "Copyright © 2019 Société de chimie. We measured tides.",
        "Copyright 2003 reforms changed the law.",
        "No abstract algebra is needed.",
        "(a) 2010 pupils wrote. (b) 2015 pupils typed. (c) 2020 pupils spoke, and did worse.",
        "We read footers. All rights reserved appears in most.",
        "Sleep was rated with the Example Scale ©2004 in ninety nurses.",
        "Hooke wrote. Published by Oxford University Press in 1931, the edition omits his diagrams.",
    ],
)
def test_prose_stays(text):
    assert cleaned(text) == ([text], 0)


def test_reading_leaves_it_out_of_the_texts_only():
    collection = read(save("a.csv", "title,abstract\nAnts,[No abstract available]\nBees,They fly. © 2020 IEEE.\n"))
    assert collection.texts.to_pylist() == ["Ants ", "Bees They fly."]
    assert collection.columns["abstract"][1].as_py() == "They fly. © 2020 IEEE."
    assert len(collection.notes) == 1 and collection.notes[0].endswith("; ignored boilerplate in 2 texts")


@pytest.mark.parametrize(
    "notice",
    [
        "© 2020 Elsevier Ltd. ",
        "© 2019 Elsevier\n",
        "© 2018, Springer-Verlag GmbH, part of Springer Nature. ",
        "© 2020 J. Smith. All rights reserved. ",
        "Copyright © 2015 John Wiley & Sons, Ltd. ",
        "© 2020 The Author(s). Published by Elsevier B.V. ",
    ],
)
@pytest.mark.parametrize("abstract", ["Tides Rise.", "We measured the tide. " * 30 + "It rose.", ""])
def test_an_opening_notice_is_cut_without_the_abstract(notice, abstract):
    assert cleaned(notice + abstract) == ([abstract], 1)


def test_a_text_may_have_a_notice_at_each_end():
    assert cleaned("© 2020 IEEE. We measured tides. All rights reserved.") == (["We measured tides."], 1)


def test_boilerplate_makes_no_papers_alike():
    notice = "© 2020 Elsevier Ltd. All rights reserved."
    abstracts = ["[No abstract available]", "[No abstract available]", f"Dig. {notice}", f"{notice} Fly."]
    rows = "".join(f"Paper{number},{abstract}\n" for number, abstract in enumerate(abstracts))
    scores = Similarity(order=1, device="cpu").fit(read(save("a.csv", f"title,abstract\n{rows}"))).matrix()
    assert scores == pytest.approx(np.eye(4), abs=1e-6)


@pytest.mark.parametrize(
    ("abstract", "words"),
    [
        ("<jats:title>Abstract</jats:title><jats:p>Owls <jats:italic>hunt</jats:italic>.</jats:p>", "Owls hunt."),
        ("<p class='x'>CO<sub>2</sub> &amp; air</p><p>rise. © 2020 IEEE.</p>", "CO2 & air rise."),
        ("&lt;i&gt;Owls&lt;/i&gt;", "Owls"),
        ("At p<0.05, a<b and c>d; <LOD> in R&D", "At p<0.05, a<b and c>d; <LOD> in R&D"),
    ],
)
def test_markup_in_a_title_or_an_abstract_is_not_words(abstract, words):
    papers = read(save("a.csv", f'title,abstract\n<i>Strix</i>,"{abstract}"\nBees,Hum\n'))
    assert papers.texts.to_pylist() == [f"Strix {words}", "Bees Hum"]
    assert papers.columns["abstract"][0].as_py() == abstract


def test_markup_in_any_other_text_stays():
    assert read(save("a.csv", "text\nUse <br> or <p>\n")).texts.to_pylist() == ["Use <br> or <p>"]

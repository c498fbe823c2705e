"""The made-up files that the manual's examples name."""

import csv
import gzip
import json

import numpy as np

_WORDS = {
    "heat": "heat transfer boundary layers flow plate cooling friction turbulent wall nozzle convection",
    "floods": "flood damage river rain levee insurance storm town rescue harvest bridge warning",
    "banks": "interest rates mortgage lending inflation bank savings credit market shares bonds debt",
}
_PLACES = ("London", "Paris", "Tokyo", "Chicago")  # for the vectors of named entities
_PAPERS = 36


def write_files(folder):
    papers = [_paper(number) for number in range(_PAPERS)]
    first, second = papers[:24], papers[18:]  # so that two exports hold duplicates
    (folder / "exports").mkdir()
    (folder / "reports").mkdir()
    for name, rows in {"papers.csv": papers, "submissions.csv": papers[:3], "2023.csv": papers[:18]}.items():
        _write_csv(folder / name, rows)
    _write_csv(folder / "scopus.csv", [_scopus(paper) for paper in second])
    texts = {
        "papers.jsonl": _json_lines(papers),
        "topics.jsonl": _json_lines({"id": topic, "text": words} for topic, words in _WORDS.items()),
        "savedrecs.txt": f"FN Clarivate Analytics Web of Science\nVR 1.0\n{''.join(map(_web_of_science, first))}EF\n",
        "scopus.ris": "".join(map(_ris, second)),
        "exports/first.ris": "".join(map(_ris, first)),
        "exports/second.ris": "".join(map(_ris, second)),
        "stop-words.txt": "der\ndie\ndas\nund\n",
        **{f"reports/{paper['id']}.txt": paper["text"] for paper in papers},
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "2024.jsonl.gz").write_bytes(gzip.compress(_json_lines(second).encode()))
    np.save(folder / "embeddings.npy", np.random.default_rng(0).normal(size=(_PAPERS, 8)))
    np.savez(folder / "graph.npz", indices=[[1, 2], [0, 2], [1, 0]], scores=[[0.9, 0.1], [0.9, 0.2], [0.2, 0.1]])


def _paper(number):
    random, topic = np.random.default_rng(number), list(_WORDS)[number % 3]
    title, *sentences = (" ".join(random.choice(_WORDS[topic].split(), 4, replace=False)) for _ in range(4))
    text = " ".join(f"The {sentence} grew in {random.choice(_PLACES)}." for sentence in sentences)
    return {
        "id": str(29 + 5 * number),  # the manual speaks of 29 and 184
        "title": f"{title.capitalize()} {number}",
        "text": text,
        "abstract": text,
        "doi": f"10.1000/paper{number}",
        "topic": topic,
        "field": "money" if topic == "banks" else "nature",
        "keywords": "; ".join(title.split()[:2]),
        "cites": " ".join(str(10 * (number % 3) + work) for work in random.choice(8, 4, replace=False)),
    }


def _cited(paper):
    """The author, year and page of each work."""
    return [(f"Auth{'abcdefghij'[work % 10]}r", 1990 + work, 100 + work) for work in map(int, paper["cites"].split())]


def _web_of_science(paper):
    cited = "\n   ".join(f"{author} A, {year}, J STUD, V1, P{page}" for author, year, page in _cited(paper))
    fields = "PT J\nAU Author, A\nTI {title}\nAB {text}\nDE {keywords}\nPY 2020\nDI {doi}\nUT WOS:{id:0>15}\n"
    return f"{fields.format_map(paper)}CR {cited}\nER\n\n"


def _scopus(paper):
    cited = (f"{author} A., A study, J. Stud., 1, pp. {page}-999, ({year})" for author, year, page in _cited(paper))
    return {
        "Authors": "Author A.",
        "Title": paper["title"],
        "Year": 2020,
        "Source title": "Journal of Studies",
        "DOI": paper["doi"],
        "Abstract": paper["text"],
        "Author Keywords": paper["keywords"],
        "References": "; ".join(cited),
        "EID": f"2-s2.0-{paper['id']}",
    }


def _ris(paper):
    return "TY  - JOUR\nAU  - Author, A\nTI  - {title}\nAB  - {text}\nPY  - 2020\nDO  - {doi}\nER  - \n\n".format_map(
        paper
    )


def _json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def _write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)

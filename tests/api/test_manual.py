"""The examples in the manual run, and print what it says they print."""

import pytest

from tests.manual import DOCS, run_examples


@pytest.mark.parametrize("page", ["maps.md", "method.md", "python.md"])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples((DOCS / page).read_text(encoding="utf-8"))

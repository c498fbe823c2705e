import pytest


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    """Relative paths keep the notes and messages, which name their input, the same in every run."""
    monkeypatch.chdir(tmp_path)

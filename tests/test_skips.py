"""In CI a skip is a failure, whichever way it comes about."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pytest

def test_data(shared_data): pass
def test_tool(): pytest.skip("no browser")
@pytest.mark.skipif(True, reason="no model")
def test_mark(): pass
def test_recipe(): pytest.skip("could not import 'umap': No module named 'umap'")
@pytest.mark.xfail
def test_known_fault(): assert False
"""


@pytest.mark.parametrize(
    ("switch", "summary"), [("", "5 skipped, 1 xfailed"), ("1", "1 failed, 1 skipped, 1 xfailed, 3 errors")]
)
def test_only_the_recipes_may_skip_when_all_is_required(tmp_path, switch, summary):
    (folder := tmp_path / "clone" / "tests").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("conftest.py"), folder)
    (folder / "test_some.py").write_text(TESTS)
    (folder / "test_whole_file.py").write_text("import pytest; pytest.importorskip('no_such_library')")
    environment = os.environ | {"GPUSOS_REQUIRE_ALL": switch, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith(f"{summary} in "), done.stdout

"""The .json export in the real VOSviewer Online. `make vosviewer` builds it."""

import shutil
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pyarrow as pa
import pytest

from gpusos.maps.networks import write_vosviewer
from tests.maps.browser.conftest import require
from tests.maps.browser.explorer import WIDE, expect
from tests.maps.browser.samples import islands

VIEWER = Path(__file__).parent / "vosviewer" / "dist" / "viewer.js"
INDEX = '<!doctype html><meta charset="utf-8"><main style="height: 95vh"></main><script src="viewer.js"></script>'


@pytest.fixture
def site(tmp_path):
    require(VIEWER.exists(), "build of VOSviewer: run `make vosviewer`")
    shutil.copy(VIEWER, tmp_path)
    (tmp_path / "index.html").write_text(INDEX)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_the_viewer_loads_every_item_link_and_cluster(browser, site, tmp_path):
    # It would refuse repeated ids, and a cluster number below 1.
    columns = {"year": [2001, None] * 3, "citations": [None, 5, 9] * 2, "doi": ["10.1234/a", ""] * 3}
    write_vosviewer(replace(islands(), ids=["same"] * 6, columns=pa.table(columns)), tmp_path / "map.json")
    page = browser.new_page(viewport=WIDE)
    page.route(lambda url: not url.startswith(site), lambda route: route.abort())
    page.goto(site)
    for summary in ("Items: 6", "Links: 6", "Clusters: 2"):
        expect(page.locator("main")).to_contain_text(summary, timeout=30_000)
    expect(page.get_by_role("dialog")).to_have_count(0)

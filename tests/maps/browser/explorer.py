"""The explorer as a reader meets it: by what is on the screen, with a mouse and a keyboard."""

import csv
from base64 import b64decode
from io import BytesIO

import numpy as np

from benchmarks.harness.browser import DRAWN

WIDE = {"width": 1100, "height": 700}
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True, "device_scale_factor": 2}


def expect(locator):
    from playwright import sync_api

    return sync_api.expect(locator)


class Explorer:
    def __init__(self, browser, file, **device):
        self.page = browser.new_page(**{"viewport": WIDE, "reduced_motion": "reduce"} | device)
        self.requests, self.errors = [], []
        self.page.on("request", lambda request: request.url == file.as_uri() or self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error.message))
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.goto(file.as_uri())
        self.page.wait_for_selector(DRAWN)

    def shows(self, selector, texts):
        """Waits until what is visible of `selector` has this text, or these texts."""
        expect(self.page.locator(selector).filter(visible=True)).to_have_text(texts)

    def lists(self, titles):
        self.shows("#list .name", titles)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def search(self, query):
        self.page.get_by_role("searchbox").fill(query)
        expect(self.page.locator("#status")).to_contain_text(f"“{query[:20]}")

    def at(self, across, down):
        """The place in the window that is this share of the way across and down the map."""
        box = self.page.locator("#map").bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def drag(self, start, *corners):
        self.page.mouse.move(*self.at(*start))
        self.page.mouse.down()
        for corner in corners:
            self.page.mouse.move(*self.at(*corner))
        self.page.mouse.up()

    def draw_around_left(self):
        self.choose("Select region")
        self.drag((0.01, 0.01), (0.4, 0.01), (0.4, 0.99), (0.01, 0.99))

    def settle(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def pixels(self):
        """Those of the map without its labels, as 0xrrggbb."""
        from matplotlib.image import imread

        self.settle()
        url = self.page.evaluate("document.getElementById('map').toDataURL()")
        return np.rint(imread(BytesIO(b64decode(url.partition(",")[2])))[..., :3] * 255).astype(int) @ [2**16, 2**8, 1]

    def colours(self):
        """The colours that fill a dot on the map, as "#rrggbb"."""
        found, counts = np.unique(self.pixels(), return_counts=True)
        return {f"#{colour:06x}" for colour in found[counts >= 40]} - {"#ffffff"}

    def label_boxes(self):
        self.settle()
        return self.page.locator(".label").evaluate_all("all => all.map((one) => one.getBoundingClientRect().toJSON())")

    def wait_until_still(self):
        while self.label_boxes() != self.label_boxes():
            pass

    def download(self):
        with self.page.expect_download() as started:
            self.choose("Download CSV")
        with started.value.path().open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

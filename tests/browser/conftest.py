"""A headless Chromium, and a page in it as a reader sees it."""

import base64
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

# The colour at each of some places on a canvas, which are shares of its side.
COLOURS_AT = """
const [canvas, places] = arguments;
const {data, width} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
return places.map(([x, y]) => 4 * (Math.floor(y * width) * width + Math.floor(x * width)))
  .map((at) => [...data.slice(at, at + 4)]);
"""


class Page:
    def __init__(self, driver, path):
        self.driver, self.path = driver, path
        driver.get(path.as_uri())

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})"
        return self.driver.execute_script(script, selector)

    def rows(self, table):
        return self.each(f"{table} tbody tr", "[...e.cells].map((cell) => cell.innerText)")

    def choose(self, menu, option):
        Select(self.one(menu)).select_by_index(self.each(f"{menu} option").index(option))

    def colours(self, canvas, coordinates):
        """At each cell, in a plot that has a margin of 5% around the cells."""
        low, length = coordinates.min(axis=0), np.ptp(coordinates, axis=0)
        places = ((coordinates - low) / length + 0.05) / 1.1 * [1, -1] + [0, 1]
        return np.array(self.driver.execute_script(COLOURS_AT, self.one(canvas), places.tolist()))

    def printed(self):
        """The text of the page on paper."""
        pdf = self.path.with_suffix(".pdf")
        pdf.write_bytes(base64.b64decode(self.driver.print_page()))
        if folder := os.environ.get("SCREENSHOTS"):
            kept = Path(folder, self.path.parent.name)
            kept.with_suffix(".pdf").write_bytes(pdf.read_bytes())
            self.one("body").screenshot(str(kept.with_suffix(".png")))
        return subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True)


@pytest.fixture(scope="session")
def chromium():
    options = webdriver.ChromeOptions()
    # Chromium's sandbox refuses to run as root, as in a container.
    for flag in ["headless=new", "no-sandbox", "disable-dev-shm-usage", "window-size=1240,1000"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    yield driver
    driver.quit()


@pytest.fixture
def open_page(chromium):
    """The console would have any exception, and any attempt to load another file."""
    yield lambda study, name="r.html": Page(chromium, study.folder / name)
    assert chromium.get_log("browser") == []

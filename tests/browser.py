"""Opens the HTML page in headless Chromium, and reads it as its user does."""

import contextlib
import re
import shutil
from urllib.parse import urlencode

import pytest

# Without these Chromium calls home.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "%": 0.01}

ROWS = """table => {
  const titles = [...table.tHead.rows[0].cells].map(cell => cell.textContent);
  return [...table.tBodies[0].rows].map(row => ({
    ...Object.fromEntries([...row.cells].map((cell, at) => [titles[at], cell.textContent])),
    name: (row.querySelector("a, span[title]") ?? row.cells[0]).textContent,
    level: Number(row.ariaLevel),
  }));
}"""
UNFOLD = """table => {
  const button = key => document.querySelector(`[data-key="${table} ${key}"]`);
  if (button("unfold")?.textContent === "Unfold all") button("unfold").click();
  while (button("more")) button("more").click();
}"""
# What holds a figure and is not wholly in the window.
HIDDEN = """() => [...document.querySelectorAll("td, dd, .button, button, input, nav a")].filter(it => {
  const { left, right, width } = it.getBoundingClientRect();
  return width > 0 && (left < 0 || right > document.documentElement.clientWidth + 1);
}).map(it => it.textContent)"""


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_context()


def shown(text):
    """What a time or a percentage on the page may stand for, given its digits."""
    number, decimals, unit = re.fullmatch(r"([-+]?\d+(?:\.(\d+))?) ?(ns|us|ms|s|%)", text).groups()
    # The CSV cuts a mean to whole nanoseconds, which the page rounds.
    slack = 0.501 * UNITS[unit] / 10 ** len(decimals or "") + 0.5 * (unit == "ns")
    return pytest.approx(float(number) * UNITS[unit], abs=slack)


class Viewer:
    """One tab. Whatever it requests besides its file, and every error, is in `faults`."""

    def __init__(self, browser, file, **keys):
        self.page, self.url, self.faults = browser.new_page(), file.as_uri(), []
        self.page.set_default_timeout(60_000)
        self.page.on("request", lambda it: it.url.startswith(self.url) or self.faults.append(it.url))
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("console", lambda it: it.type == "error" and self.faults.append(it.text))
        self.page.goto(f"{self.url}#{urlencode(keys)}" if keys else self.url)
        self.page.wait_for_selector("#view > *")

    def after(self, act):
        """Does something that changes the address, and waits until the view has been drawn anew."""
        old = self.page.query_selector("#view > *")
        act()
        self.page.wait_for_function("old => !old.isConnected", arg=old)

    def go(self, **keys):
        self.after(lambda: self.page.evaluate("keys => location.hash = keys", urlencode(keys)))

    def click(self, name, role="link"):
        self.after(self.page.get_by_role(role, name=name, exact=True).first.click)

    def reload(self):
        self.page.reload()
        self.page.wait_for_selector("#view > *")

    def text(self, selector="#view"):
        return self.page.locator(selector).first.inner_text()

    def tabs(self):
        return self.page.locator("nav a").all_text_contents()

    def tiles(self):
        terms, figures = (self.page.locator(f".tiles {it}").all_text_contents() for it in ("dt", "dt + dd"))
        return dict(zip(terms, figures, strict=True))

    def rows(self, table):
        """Each row's texts by column, with its `name`."""
        return self.page.eval_on_selector(f"#{table}", ROWS)

    def named(self, table):
        """The same for all rows, by name."""
        self.page.evaluate(UNFOLD, table)
        return {row["name"]: row for row in self.rows(table)}

    def tree(self, table="tree"):
        """The same by call path, as the CSV spells it."""
        self.page.evaluate(UNFOLD, table)
        names, rows = [], {}
        for row in self.rows(table):
            names[row["level"] - 1 :] = [row["name"]]
            rows[" > ".join(names)] = row
        return rows

    def box(self, name):
        """The first box of a name in the flame graph."""
        return self.page.locator("#flame").get_by_label(re.compile(f"^{re.escape(name)}, ")).first

    def tip(self, selector, across=0.5, down=0.5):
        """The read-out at a place within an element."""
        element = self.page.locator(selector).first
        size = element.bounding_box()
        element.hover(position={"x": across * size["width"], "y": down * size["height"]})
        return self.text("#tip")

    def drag(self, selector, start, end):
        size, mouse = self.page.locator(selector).first.bounding_box(), self.page.mouse
        x, y = (lambda part: size["x"] + part * size["width"]), size["y"] + size["height"] / 2
        mouse.move(x(start), y)
        mouse.down()
        mouse.move(x(end), y, steps=2)
        self.after(mouse.up)

    def hidden(self):
        self.page.evaluate(
            "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        return self.page.evaluate(HIDDEN)

    def serious_faults(self, axe):
        """What axe-core finds, of the two highest grades."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(axe)
        found = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        return [(it["id"], it["nodes"][0]["html"]) for it in found if it["impact"] in ("serious", "critical")]

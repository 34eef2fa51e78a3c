"""Usage: visits.py PROGRAMS. Measures the pages of two large runs in Chromium, and prints Markdown.

PROGRAMS is the folder of the benchmarks' programs.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

TARGET = Path(__file__).resolve().parents[2] / "target"
FOLDER = TARGET / "bench-page"
ROUNDS = int(os.environ.get("ROUNDS", 11))
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
FLAGS += " --disable-component-update"
RANKS, REGIONS_OF_A_RANK, REGIONS = 1024, 100_000, 100_000_000
MOST_MB, MOST_OPENING_S, MOST_CLICK_MS = 15, 2, 100

# Resolves with the milliseconds from the next release of the mouse to the frame after the view's next change.
WATCH = """() => { window.answered = new Promise(done => {
  let start = 0;
  addEventListener("pointerup", it => start = it.timeStamp, {once: true, capture: true});
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  }).observe(document.getElementById("view"), {childList: true, subtree: true});
}) }"""
DRAWN = "() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def many_ranks(programs: Path, folder: Path) -> int:
    subprocess.run([programs / "halo-job", folder, str(RANKS), str(REGIONS_OF_A_RANK)], check=True)
    return RANKS * REGIONS_OF_A_RANK


def many_regions(programs: Path, folder: Path) -> int:
    settings = {"ENABLED": "on", "OUTPUT_PATH": str(folder), "PERFETTO_BUFFER_SIZE_KB": "100000000"}
    variables = {f"OMNITRACE_{key}": value for key, value in settings.items()}
    subprocess.run([programs / "analysis", "--record", str(REGIONS)], check=True, env=variables)
    return REGIONS


def drag(page: Page) -> None:
    size = page.locator("#strip .lane .plot").bounding_box()
    assert size
    page.mouse.move(size["x"] + 0.2 * size["width"], size["y"] + 9)
    page.mouse.down()
    page.mouse.move(size["x"] + 0.9 * size["width"], size["y"] + 9)
    page.mouse.up()


def visit(browser: Browser, file: Path, regions: int) -> tuple[float, dict[str, float]]:
    """The seconds that the page takes to open, and the milliseconds of each click."""
    page = browser.new_page()
    page.goto(file.as_uri())
    page.wait_for_selector("#view > *")
    opening_s, clicks = page.evaluate(DRAWN) / 1000, {}

    def measure(name: str, act: Callable[[], object]) -> None:
        page.evaluate(WATCH)
        act()
        clicks[name] = page.evaluate("window.answered")

    def each_tab(when: str) -> None:
        for tab in page.locator("nav a").all()[:: -1 if when else 1][not when :]:
            measure(f"{tab.inner_text()}{when}", tab.click)

    each_tab("")
    page.click("nav a[href*=functions]")
    calls = page.locator("#functions td[data-title=Calls]")
    calls.first.wait_for()
    assert sum(int(re.sub(r"\D", "", it)) for it in calls.all_text_contents()) == regions
    measure("a function", page.locator("#functions tbody a").first.click)
    measure("Flame graph again", page.locator("nav a[href*=flame]").click)
    measure("a zoom", page.locator("#flame [aria-level='3']").first.click)
    measure("a range", lambda: drag(page))
    each_tab(" in a range")
    page.close()
    return opening_s, clicks


def print_row(name: str, figure: float, target: float, unit: str) -> bool:
    print(f"| {name} | {figure:.2f} {unit} | {target} {unit}{', **missed**' * (figure > target)} |")
    return figure > target


def print_rows(browser: Browser, name: str, file: Path, regions: int) -> bool:
    """Returns whether a target is missed."""
    openings, clicks = zip(*(visit(browser, file, regions) for _ in range(ROUNDS)), strict=True)
    click_ms, click = max((statistics.median(it[click] for it in clicks), click) for click in clicks[0])
    return (
        print_row(f"Of {name}", file.stat().st_size / 1e6, MOST_MB, "MB")
        | print_row("Opening it", statistics.median(openings), MOST_OPENING_S, "s")
        | print_row(f"The slowest of {len(clicks[0])} clicks: {click}", click_ms, MOST_CLICK_MS, "ms")
    )


def main() -> bool:
    FOLDER.mkdir(exist_ok=True)
    print("\n| The page | Median | Target |\n|---|---|---|")
    has_missed, journals = False, FOLDER / "journals"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        for name, record in [
            ("1,024 ranks of 100,000 regions", many_ranks),
            ("100 million regions", many_regions),
        ]:
            shutil.rmtree(journals, ignore_errors=True)
            regions, file = record(Path(sys.argv[1]), journals), FOLDER / f"{record.__name__}.html"
            start = time.monotonic()
            subprocess.run([TARGET / "stage/bin/omnitrace", "report", journals, "-o", file], check=True)
            writing_s = time.monotonic() - start
            shutil.rmtree(journals)
            has_missed |= print_rows(browser, name, file, regions)
            print(f"| Writing it, once | {writing_s:.1f} s | |")
    return has_missed


if __name__ == "__main__":
    sys.exit(main())

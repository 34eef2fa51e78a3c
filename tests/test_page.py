"""The HTML page on programs whose answers are known: its plots, its filters, and how it is handled."""

import json
import re
import shutil

import pytest
from browser import shown
from page_checks import agrees, table_of
from tools import ROOT

NAMES = ["</script><script>window.pwned=1</script>", "=SUM(A1)", "a;b 7", r"\u{1b}[31mred", 'say "a,b"']


@pytest.fixture
def page_of(tool, view, tmp_path):
    def page_of(*flags, folder="out", **keys):
        tool("report", folder, "-o", "report.html", *flags)
        return view(tmp_path / "report.html", **keys)

    return page_of


@pytest.fixture
def csv(omnitrace, tmp_path):
    return lambda *flags: table_of(omnitrace, tmp_path / "out", *flags)


def test_plots_keep_a_spike_a_tiny_value_and_a_single_reading(build, record, page_of):
    record(build("tests/c/plotted.c"), enabled=1)
    viewer = page_of(view="timeline")
    depth, residual, once = (f".gauge:has(.label[title={name}])" for name in ("depth", "residual", "once"))
    assert "10 to 5,000" in viewer.text(depth) and viewer.text(f"{depth} .scale.top") == "5,000"
    assert "0.001 to 0.002" in viewer.text(residual)
    assert "42, read once" in viewer.text(once)
    assert [viewer.page.locator(f"{once} .{it}").count() for it in ("dots", "line")] == [1, 0]

    line = viewer.page.get_attribute(f"{depth} .line", "d")
    _, spike = min((float(y), float(x)) for x, y in re.findall(r"H([\d.]+)V([\d.]+)", line))
    assert "5,000" in viewer.tip(f"{depth} .plot", across=min(spike / 1000, 0.998))
    assert len(re.findall(r"[\d.]+ (us|ms|s)", viewer.text("#timeline .axis"))) >= 3
    plots = viewer.page.locator("#timeline .plot").all()
    assert len({(it.bounding_box()["x"], it.bounding_box()["width"]) for it in plots}) == 1


def test_the_peak_of_memory_is_never_below_its_usage(answers, record):
    counters = record(answers, "phases", 300, enabled=1, process_sampling_freq=100).trace().counters
    usage, peak = (counters[f"CPU {name} (S)"] for name in ("Memory Usage", "Peak Memory"))
    assert len(usage) >= 2 and all(used <= most for used, most in zip(usage, peak, strict=True))


def test_a_flat_page_has_shares_of_the_run(four_ranks, page_of, csv):
    viewer, flat = page_of("--flat"), csv("--flat")
    rows, whole = viewer.named("functions"), sum(float(row["self_ns"]) for row in flat.values())
    assert rows["step"]["Total %"] == "100.0%" and list(rows)[0] == "solve"
    assert float(flat["solve"]["total_ns"]) / whole == shown(rows["solve"]["Total %"])
    agrees(rows, flat)
    viewer.click("Flame graph")
    assert viewer.box("step").get_attribute("aria-label").endswith("100.0%")


def test_a_page_of_one_rank_says_so_and_has_no_other(four_ranks, page_of, csv):
    viewer = page_of("--rank=2", view="top-down")
    assert "--rank 2" in viewer.text("#filter") and "rank 2" in viewer.text(".facts")
    agrees(viewer.tree(), csv("--rank=2"))
    viewer.click("Summary")
    assert "omnitrace explain out" in viewer.text("#findings")


def test_a_page_of_one_thread_has_only_its_kernels(page_of, tmp_path):
    shutil.copytree(ROOT / "tests/gpu/captured/transpose", tmp_path / "out/journal-1")
    viewer = page_of("--thread=0", view="gpus")
    assert "--thread 0" in viewer.text("#filter") and "1 thread" in viewer.text(".facts")
    assert {name.split("(")[0] for name in viewer.named("kernels")} == {"iterate", "scale"}

    viewer = page_of("--thread=77")
    assert "No regions pass the filters" in viewer.text() and "GPUs" not in viewer.tabs()
    for tab in viewer.tabs()[1:]:
        viewer.click(tab)
        assert "--thread 77" in viewer.text("#filter")
        assert tab == "Timeline" or "No regions pass the filters" in viewer.text()


@pytest.mark.parametrize("flags", [["--from=0.004", "--to=0.1"], ["--name=step|tiny"], ["--category=mpi"]])
def test_a_filtered_page_has_the_filtered_figures_in_any_range(four_ranks, page_of, csv, flags):
    viewer = page_of(*flags, view="top-down")
    assert flags[0].split("=")[0] in viewer.text("#filter")
    agrees(viewer.tree(), csv(*flags))
    viewer.go(view="top-down", **{"from": 0.01})
    start = viewer.page.input_value("#from")
    agrees(viewer.tree(), csv(f"--from={start}", *[it for it in flags if not it.startswith("--from")]))


def test_samples_are_called_samples_and_have_their_source(build, tool, page_of, csv):
    tool("run", "--sample", "--", build("tests/sampled/lines.c"))
    viewer = page_of("--sampled", view="top-down")
    rows = viewer.tree()
    assert "These are stack samples" in viewer.text("#sampled")
    assert all("Samples" in row and "Calls" not in row for row in rows.values())
    agrees(rows, csv("--sampled"))

    viewer.click("Lines")
    lines, wanted = viewer.named("lines"), csv("--lines")
    agrees(lines, {name: row for name, row in wanted.items() if re.search(r":\d+$", name)})
    assert list(lines)[0] == "lines.c:8" and "three quarters" in lines["lines.c:8"]["Source"]
    viewer.click("lines.c:8")
    assert re.search(rf"{lines['lines.c:8']['Total']}.*\s8\s.*three quarters", viewer.text(".source"))
    callers = csv("--callers=relax")
    for name, row in viewer.named("callers").items():
        assert float(callers[f"relax > {name}"]["total_ns"]) == shown(row["Time"])
    viewer.click("Regions", "button")
    assert "It is not among the regions" in viewer.text()
    viewer.click("Top-down")
    assert viewer.tree()["cycle > smoothing"]["Calls"] == "1" and not viewer.page.is_visible("#sampled")


def test_names_stay_text_in_every_view(answers, record, page_of):
    record(answers, "names", enabled=1)
    viewer = page_of()
    assert "<b>never pushed</b>" in viewer.text("#missing")
    for tab in ["Timeline", "Flame graph", "Top-down", "Bottom-up", "Functions"]:
        viewer.click(tab)
        assert all(name in viewer.page.text_content("#view") for name in NAMES), tab
    viewer.click(NAMES[0])
    assert viewer.text(".subject h2") == NAMES[0] and viewer.page.evaluate("window.pwned") is None


def test_search_and_zoom_always_have_a_way_on(four_ranks, page_of):
    viewer = page_of(view="flame")
    whole = viewer.page.locator("#flame").bounding_box()["width"]
    viewer.after(lambda: viewer.page.fill("#search", "TINY"))
    assert "in 1 path" in viewer.text("#matched") and "dim" in viewer.box("solve").get_attribute("class")
    viewer.click("tiny")
    assert viewer.box("tiny").bounding_box()["width"] == pytest.approx(whole, abs=1)
    viewer.after(viewer.page.go_back)
    assert viewer.box("solve").is_visible()

    viewer.after(lambda: viewer.page.fill("#search", "nowhere"))
    for tab in ["Top-down", "Bottom-up", "Functions", "Flame graph"]:
        viewer.click(tab)
        assert "Nothing here matches “nowhere”" in viewer.text()
    viewer.click("Clear the search")
    viewer.after(viewer.box("solve").click)
    viewer.click("Zoom out")
    assert "zoom=" not in viewer.page.url and viewer.page.input_value("#search") == ""

    viewer.go(view="flame", ranks=9, zoom=2)
    assert "No regions in this selection" in viewer.text()
    viewer.click("Select everything")
    viewer.go(view="flame", ranks="two", zoom="-3", **{"from": "soon"})
    assert "“two” is no list of ranks" in viewer.text("[role=alert]") and viewer.box("step").is_visible()


def test_deep_stacks_are_whole(answers, record, page_of):
    record(answers, "deep", 150, enabled=1)
    viewer = page_of(view="top-down")
    assert [row["level"] for row in viewer.tree().values()] == list(range(1, 151))
    lefts = viewer.page.eval_on_selector_all(
        "#tree .twist", "all => all.map(it => it.getBoundingClientRect().left)"
    )
    assert all(outer < inner for outer, inner in zip(lefts, lefts[1:], strict=False))
    viewer.click("Flame graph")
    assert viewer.page.locator("#flame [aria-level='151']").count() == 1
    viewer.click("Functions")
    assert viewer.named("functions")["level"]["Total %"] == "100.0%"


def test_it_works_by_keyboard_and_a_link_restores_it(four_ranks, page_of):
    viewer = page_of()
    page, press = viewer.page, viewer.page.keyboard.press

    def tab_to(selector):
        for _ in range(60):
            press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("nav a[href*=flame]")
    viewer.after(lambda: press("Enter"))
    tab_to("#flame")
    press("ArrowDown")
    press("ArrowDown")
    assert viewer.text("#tip").startswith("solve")
    viewer.after(lambda: press("Enter"))
    assert page.locator("#flame .above").count() == 2
    viewer.after(lambda: press("Escape"))
    assert page.locator("#flame .above").count() == 0

    tab_to("nav a[href*=top-down]")
    viewer.after(lambda: press("Enter"))
    tab_to("[data-key='ranks 2']")
    viewer.after(lambda: press("Space"))
    tab_to("#strip .lane .plot")
    for key in ["Home", "ArrowRight", "Shift+End"]:
        press(key)
    assert 0 < float(page.input_value("#from")) < 1
    press("/")
    viewer.after(lambda: page.keyboard.type("e"))
    tab_to("[data-key='tree-sort Region']")
    press("Enter")
    tab_to("#tree tbody tr")
    press("ArrowDown")
    press("ArrowLeft")
    before = viewer.rows("tree")
    assert [row["name"] for row in before][:2] == ["step", "exchange"]
    viewer.reload()
    assert viewer.rows("tree") == before and page.input_value("#search") == "e"
    assert page.get_attribute("[data-key='ranks 2']", "aria-pressed") == "true"
    tab_to("#tree tbody tr")
    viewer.after(lambda: press("Enter"))
    assert viewer.text(".subject h2") == "step"


def test_what_is_left_out_is_said_and_still_counts(four_ranks, page_of, csv):
    viewer, whole = page_of("--top=2"), csv()
    assert "Of 4 paths, 2 are shown" in viewer.text("#left-out")
    for keys, wanted in [({}, whole), ({"ranks": 1}, csv("--rank=1"))]:
        viewer.go(view="top-down", **keys)
        rows = viewer.tree()
        assert float(wanted["step > exchange"]["total_ns"]) == shown(
            rows.pop("step > (smaller paths)")["Total"]
        )
        agrees(rows, {path: wanted[path] for path in ("step", "step > solve")})
        assert "stands for what this page leaves out" in viewer.text("main")


def test_many_ranks_share_one_picture_and_are_chosen_by_number(answers, record, page_of, csv):
    for rank in range(41):
        record(
            answers, "phases", 0, enabled=1, run_id="job", PMI_RANK=rank, text_output="off", json_output="off"
        )
    viewer = page_of(view="timeline")
    assert viewer.tip(".crowd .plot", down=0.5).startswith("rank 20, ")
    viewer.after(viewer.page.locator(".crowd .plot").click)
    assert viewer.page.input_value("#ranks") == "20" and "--rank 20 " in viewer.text("#detail code")
    viewer.click("Top-down")
    viewer.page.fill("#ranks", "3, 10 - 12")
    viewer.after(lambda: viewer.page.keyboard.press("Enter"))
    agrees(viewer.tree(), csv("--rank=3,10-12"))


def test_a_cut_timeline_has_a_whole_profile_and_says_where_it_is_cut(page_of, csv, tmp_path):
    shutil.copytree(ROOT / "tests/journals/1/service", tmp_path / "out")
    viewer = page_of(view="top-down")
    agrees(viewer.tree(), csv())
    viewer.drag("#strip .lane .plot", 0.1, 0.3)
    assert "the timeline has not kept" in viewer.text("[role=alert]")
    viewer.go(view="timeline")
    assert "has not kept this time" in viewer.tip("#timeline .lane:has(.lost) .plot", across=0.2)


def test_a_diff_is_a_page_too(answers, record, tool, view, axe, tmp_path):
    for folder, ms in [("before", 20), ("after", 200)]:
        record(answers, "phases", ms, enabled=1, output_path=folder, ALSO=NAMES[0] if ms > 20 else None)
    tool("diff", "before", "after", "-o", "diff.HTML", "--fail-above=50", status=1)
    tool("diff", "before", "after", "-o", "diff.json", "--fail-above=50", status=1)
    changes = json.loads((tmp_path / "diff.json").read_text())["changes"]
    viewer = view(tmp_path / "diff.HTML")
    rows = viewer.rows("changes")
    assert [row["name"] for row in rows] == [(it["path"] or ["everything"])[-1] for it in changes]
    for row, change in zip(rows, changes, strict=True):
        assert change["after"] == shown(row["After"]) and change["regression"] == (
            "regression" in row["Path"]
        )
        assert (
            row["Relative"] == "new" if change["before"] is None else change["before"] == shown(row["Before"])
        )
    assert "A regression" in viewer.text("#verdict") and "Before" in viewer.tip("#flame [aria-level='3']")
    assert viewer.serious_faults(axe) == []
    viewer.page.set_viewport_size({"width": 360, "height": 700})
    assert viewer.hidden() == []

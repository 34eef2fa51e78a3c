"""Each view of the HTML page on real runs: LAMMPS, journals from NVIDIA GPUs, and the example service."""

import json
import re
import shlex
import shutil

import pytest
from browser import shown
from lammps_runs import uneven_drop
from launchers import mpirun
from page_checks import agrees, table_of
from readers import Trace
from recording import Recording
from tools import ROOT, call

CAPTURED = ROOT / "tests/gpu/captured"
PAIR = "LAMMPS_NS::PairLJCut::compute"


class Reported:
    """A recording, with its page and the command's own answers."""

    def __init__(self, omnitrace, folder):
        self.omnitrace, self.folder, self.file = omnitrace, folder, folder.parent / "report.html"
        call([omnitrace, "report", folder, "-o", self.file])

    def csv(self, *flags):
        return table_of(self.omnitrace, self.folder, *flags)

    def json(self, subcommand):
        return json.loads(call([self.omnitrace, subcommand, self.folder, "--format=json"]))


@pytest.fixture(scope="module")
def lammps(omnitrace, tmp_path_factory):
    program = uneven_drop(150)
    command = [*mpirun("openmpi", 2), omnitrace, "run", "--sample", "--realtime", "--", *program]
    return Reported(omnitrace, Recording.make(tmp_path_factory.mktemp("lammps"), command).folder)


@pytest.fixture
def transpose(omnitrace, tmp_path):
    return Reported(omnitrace, shutil.copytree(CAPTURED / "transpose", tmp_path / "out"))


def window(viewer):
    return [f"--{key}={viewer.page.input_value(f'#{key}')}" for key in ("from", "to")]


def check_each_view(viewer, axe, tabs, dark=()):
    """Each is accessible, spells its units as the command does, and has its figures in a narrow window."""
    for tab in tabs:
        viewer.page.emulate_media(color_scheme="dark" if tab in dark else "light")
        if tab:
            viewer.click(tab)
        assert viewer.serious_faults(axe) == [], tab
        assert not re.search(r"µs|\bNaN\b|\bundefined\b|\bnull\b|Infinity", viewer.text("main")), tab
        for width in (360, 820, 1280):
            viewer.page.set_viewport_size({"width": width, "height": 720})
            assert viewer.hidden() == [], (tab, width)


def test_lammps_opens_with_its_findings_which_lead_to_their_evidence(lammps, view):
    viewer, explained = view(lammps.file), lammps.json("explain")
    assert (
        viewer.text("h1") == "lmp"
        and "2 ranks" in viewer.text(".facts")
        and "drop.in" in viewer.text("#about")
    )
    texts = viewer.page.locator(".findings h3").all_text_contents()
    assert texts == [it["text"].replace("`", "") for it in explained["findings"]]
    assert explained["efficiency"]["parallel"] == shown(viewer.tiles()["Parallel efficiency"])
    assert all(note.replace("`", "")[1:] in viewer.text("#missing") for note in explained["notes"])

    imbalance = viewer.page.locator(".findings > li", has_text="imbalance").first
    region = next(it["region"] for it in explained["findings"] if it["kind"] == "imbalance")
    viewer.after(imbalance.get_by_role("link").first.click)
    assert viewer.text(".subject h2") == region
    viewer.go(view="function", name=PAIR)
    for rank, row in enumerate(reversed(viewer.rows("by-track"))):
        wanted = lammps.csv("--sampled", "--flat", f"--rank={rank}")[PAIR]
        assert f"rank {rank}" in row["name"] and float(wanted["total_ns"]) == shown(row["Total"])


def test_lammps_has_the_figures_of_the_csv(lammps, view):
    viewer = view(lammps.file)
    for source, flags in [("Samples", ["--sampled"]), ("Regions", [])]:
        viewer.click("Top-down")
        viewer.click(source, "button")
        agrees(viewer.tree(), lammps.csv(*flags))
        flat = lammps.csv("--flat", *flags)
        viewer.click("Bottom-up")
        first = {row["name"]: row for row in viewer.rows("inverted") if row["level"] == 1}
        agrees(first, {name: flat[name] for name in first})
        assert float(flat[next(iter(first))]["self_ns"]) == max(float(it["self_ns"]) for it in flat.values())
        viewer.click("Functions")
        agrees(viewer.named("functions"), flat)
    viewer.go(view="flame")
    total = viewer.box(PAIR).get_attribute("aria-label").split(", ")[1]
    assert max(
        float(it["total_ns"]) for it in lammps.csv("--sampled").values() if it["name"] == PAIR
    ) == shown(total)


def test_a_range_and_a_rank_of_lammps_filter_the_other_views(lammps, view, record, tmp_path):
    viewer = view(lammps.file, view="timeline")
    on_path = {it["name"]: it["path_ns"] for it in lammps.json("critical-path")["regions"]}
    assert all(on_path[row["name"]] == shown(row["On the path"]) for row in viewer.rows("path"))
    assert viewer.text("#timeline .lane .label") == "Critical path"

    viewer.drag("#timeline .lane .plot", 0.5, 0.8)
    viewer.click("1", "button")
    flags = [*window(viewer), "--rank=1"]
    words = shlex.split(viewer.text("#detail code"))
    record(lammps.omnitrace, *words[1:])
    sends = sum(
        (it.name, it.category) == ("MPI_Send", "mpi") for it in Trace(tmp_path / "range.proto").slices
    )
    viewer.click("Top-down")
    agrees(viewer.tree(), lammps.csv("--sampled", *flags))
    viewer.click("Regions", "button")
    rows = viewer.tree()
    agrees(rows, lammps.csv(*flags))
    assert int(rows["MPI_Send"]["Calls"].replace(",", "")) == sends > 0


def test_lammps_ranks_have_their_work_their_waiting_and_their_messages(lammps, view):
    viewer = view(lammps.file, view="ranks")
    for rank, row in enumerate(viewer.rows("by-rank")):
        calls = lammps.csv(f"--rank={rank}", "--thread=0")
        waits = [
            it for path, it in calls.items() if " > " not in path and path not in ("MPI_Init", "MPI_Finalize")
        ]
        assert sum(float(it["total_ns"]) for it in waits) == shown(row["Waiting"])
    useful = {it["rank"]: it["useful_ns"] for it in lammps.json("explain")["efficiency"]["ranks"]}
    assert shown(viewer.rows("by-rank")[1]["Work"]).expected == pytest.approx(useful[1], rel=0.03)
    text = call([lammps.omnitrace, "report", lammps.folder, "--format=text"])
    sent = re.search(r"([\d.]+ MB) +\S+(?: \S+)?  rank 1$", text.split(" sent in ")[1], re.M)[1]
    assert viewer.named("pairs")["rank 1 to rank 0"]["Bytes"] == sent
    assert sent in viewer.tip(".matrix canvas", across=0.25, down=0.75)


def test_each_view_of_lammps_is_accessible_and_fits_a_phone(lammps, view, axe):
    viewer = view(lammps.file)
    tabs = [
        "Timeline",
        "Flame graph",
        "Top-down",
        "Bottom-up",
        "Lines",
        "Ranks",
        "Functions",
        PAIR,
        "Summary",
    ]
    assert set(viewer.tabs()) == set(tabs) - {PAIR}
    check_each_view(viewer, axe, tabs, dark=["Timeline", "Top-down", "Ranks", "Summary"])
    colors = viewer.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", colors))) < 40


def test_kernels_have_their_regions_and_their_device_its_idle_time(transpose, view, axe):
    viewer, table = view(transpose.file, view="gpus"), transpose.csv()
    kernels = {name.split("(")[0]: row for name, row in viewer.named("kernels").items()}
    assert {name: (row["Launched from"], row["Runs"]) for name, row in kernels.items()} == {
        "iterate": ("long kernels", "4"),
        "scale": ("graph", "15"),
        "transpose": ("round_trip", "40"),
        **dict.fromkeys(["CopyHostToDevice", "CopyDeviceToHost", "Fill"], ("round_trip", "4")),
    }
    assert float(table["main > long kernels"]["cupti"]) == shown(kernels["iterate"]["Total"])
    text = call([transpose.omnitrace, "report", transpose.folder, "--format=text"])
    (device,), idle = viewer.rows("devices"), viewer.rows("idle")[0]
    assert re.search(rf"{device['Judged']} +{device['Busy']} +{device['Host waited']} .* GPU 0", text)
    assert re.search(rf"{idle['Total']} +{idle['Share']}  {idle['name']}", text)
    assert "iterate" in viewer.tip("#device-lanes .lane .plot", across=0.8)
    check_each_view(viewer, axe, [None, "Timeline"])
    # In this journal the kernel's peak is below the usage.
    usage, peak = (viewer.text(f".label[title='CPU {it}'] .hint") for it in ("Memory Usage", "Peak Memory"))
    assert usage.split(" to ")[1] == peak.split(" to ")[1]

    viewer.drag("#timeline .lane .plot", 0.6, 0.8)
    cut = transpose.csv(*window(viewer))
    viewer.click("GPUs")
    (kernel,) = viewer.rows("kernels")
    assert float(cut["main"]["cupti"]) == shown(kernel["Total"])

    viewer.go(view="top-down")
    rows = viewer.tree()
    agrees(rows, table)
    assert float(table["round_trip"]["cupti"]) == shown(rows["round_trip"]["GPU time (cupti)"])
    viewer.page.click("summary")
    assert "Device time of the work that a region launched" in viewer.text(".below")


def test_a_late_rank_on_gpus_has_its_finding_and_its_operations(omnitrace, view, tmp_path):
    shutil.unpack_archive(CAPTURED / "nccl.tar.xz", tmp_path)
    viewer = view(Reported(omnitrace, tmp_path / "nccl-late").file)
    assert "Rank 1 comes late to AllReduce" in viewer.text("#findings")
    viewer.go(view="ranks")
    assert "AllReduce" in viewer.text("#collective-0") and "rank 1" in viewer.rows("collective-1")[0]["name"]
    assert "The job is held up" in view(Reported(omnitrace, tmp_path / "nccl-hang").file).text("#findings")


def test_the_service_has_its_tail_its_distribution_and_its_slowest_calls(
    rust, start, omnitrace, view, axe, tmp_path
):
    server = start(rust / "shop")
    call([rust / "shoppers", server.first_line.strip().rsplit(":")[-1], 1000], timeout=90)
    server.communicate(timeout=90)
    shop = Reported(omnitrace, tmp_path / "out")
    viewer, flat = view(shop.file), shop.csv("--flat")
    viewer.after(
        viewer.page.locator(".findings > li", has_text="reload_prices").get_by_role("link").first.click
    )
    assert viewer.text(".subject h2") == "reload_prices" and "shop.rs:" in viewer.text(".subject")
    assert list(viewer.named("callers")) == ["item"]

    viewer.go(view="function", name="request")
    tiles = viewer.tiles()
    assert all(float(flat["request"][f"{it}_ns"]) == shown(tiles[it]) for it in ("p50", "p90", "p99"))
    bars = viewer.page.eval_on_selector_all(".bars div", "all => all.map(it => Number(it.dataset.calls))")
    assert sum(bars) == 1000 and tiles["Calls"] == "1,000"
    assert {name: float(flat[name]["total_ns"]) for name in ("item", "login")} == {
        name: shown(row["Time"]) for name, row in viewer.named("callees").items()
    }
    latency, slowest = call([omnitrace, "report", shop.folder, "--latency"]), viewer.rows("slowest")
    for row in slowest:
        assert re.search(
            rf"{row['Took']} +{row['name']}  request on thread \d+: {re.escape(row['Fields'])}", latency
        )
    assert len(slowest) == 3
    check_each_view(viewer, axe, [None], dark=[None])

    viewer.click(slowest[0]["name"])
    flags = window(viewer)
    viewer.click("Top-down")
    agrees(viewer.tree(), shop.csv(*flags))
    viewer.click("Select everything")
    agrees(viewer.tree(), shop.csv())

"""However many copies of the SDK a process holds, and of whichever releases, it gives one tree."""

import functools
import mmap
import re
import shutil
from collections import Counter

import pytest
from sdks import BUILT, OPTIMIZED, PROGRAMS, released, today
from tools import call

COPIES = PROGRAMS / "copies"
TURNS = 1100


@pytest.fixture(scope="module")
def sdk(prefix):
    return lambda age: released() if age == "old" else today(prefix)


@pytest.fixture(scope="module")
def built(sdk, tmp_path_factory):
    """The folder of the host and the plugin for a kind such as `old` or `new capable`."""

    @functools.cache
    def built(kind):
        age, *features = kind.split()
        folder = tmp_path_factory.mktemp("copies")
        sdk(age).cargo("build", "--package=copies", *(f"--features={it}" for it in features))
        for name in ("host", "libplugin.so"):
            shutil.copy(BUILT / "debug" / name, folder)
        return folder

    return built


@pytest.fixture
def watched(build, record):
    """Records, and gives `told`: the values of the lines that the program and election.c have printed."""
    election = build(COPIES / "election.c", "-shared", "-fPIC", link=())

    def watched(*command, preload=(), **settings):
        run = record(*command, LD_PRELOAD=":".join(map(str, [election, *preload])), **settings)
        run.told = {}
        for key, value in re.findall(r"^(.+): (.+)$", run.stdout, re.MULTILINE):
            run.told.setdefault(key, set()).add(value)
        return run

    return watched


def regions(side, above=""):
    """The call paths of one `record` in work.rs."""
    outer = f"{above}{side}_outer"
    loops = [f"{outer} > {side}_constant", f"{outer} > {side}_constant > {side}_made"]
    once = [outer, f"{outer} > {side}_measured", f"{side}_span", f"{side}_worker"]
    return dict.fromkeys(loops, TURNS) | dict.fromkeys(once, 1)


def processes(run):
    """The parent and the child of host.rs: the pid, and how often it ran `record`."""
    assert len(run.files("journal-*")) == 2
    return [(*run.told["parent"], 2), (*run.told["child"], 1)]


def check_one_tree(run, pid, times, paths, sides):
    wanted = {path: times * count for path, count in paths.items()}
    assert run.profile(suffix=f"-{pid}").counts() == wanted
    trace = run.trace(f"perfetto-trace-{pid}.proto")
    assert {path: count for path, count in trace.counts().items() if path in wanted} == wanted
    assert not any("incomplete" in it.args for it in trace.slices)
    flows = Counter((first.name, last.name) for first, last in trace.flows)
    assert flows == {(f"{side}_sent", f"{side}_received"): times for side in sides}
    for side in sides:
        for outer in trace.named(f"{side}_outer"):
            assert (outer.category, outer.args["n"], outer.args["text"]) == (f"{side}_category", 7, "é")
        for measured in trace.named(f"{side}_measured"):
            assert (measured.args[f"{side}_bundled"], measured.args[f"{side}_stored"]) == (2, 5)
        assert trace.counters[f"{side}_counter"] == [0.5] * times
    return trace


def check_host_and_plugin(run):
    paths = regions("host") | regions("plugin", "host_outer > ")
    paths["host_outer > plugin_outer > called_back"] = 1
    traces = [check_one_tree(run, pid, times, paths, ["host", "plugin"]) for pid, times in processes(run)]
    for trace in traces:
        assert set(trace.counters["host_level"]) == set(trace.counters["plugin_level"]) == {42}
    return traces


@pytest.mark.parametrize(
    ("host", "plugin", "elected"),
    [
        ("old capable", "new", "host"),
        ("old capable", "new capable", "host"),
        ("new", "old capable", "libplugin.so"),
        ("new capable", "old", "host"),
        ("new capable", "old capable", "host"),
        ("old", "new capable", "libplugin.so"),
        ("new capable", "new", "host"),
        ("new", "new capable", "libplugin.so"),
    ],
)
def test_a_host_and_its_plugin_give_one_tree_also_after_a_fork(built, watched, host, plugin, elected):
    run = watched(built(host) / "host", built(plugin) / "libplugin.so")
    assert run.told["elected"] == {elected} and len(run.told["not elected"]) == 1
    check_host_and_plugin(run)
    # Without the feature `reports` the host gets no call tree.
    assert run.told["calls"] == {"2" if "capable" in host else "0"}


@pytest.mark.parametrize(("host", "plugin"), [("old capable", "new"), ("new capable", "old")])
def test_each_copy_s_components_measure_the_other_s_regions(built, watched, host, plugin):
    labels = ["host_registered", "plugin_registered"]
    run = watched(built(host) / "host", built(plugin) / "libplugin.so", timemory_components=",".join(labels))
    for trace in check_host_and_plugin(run):
        plain = trace.named("host_made") + trace.named("plugin_constant")
        assert {it.args.get(label) for it in plain for label in labels} == {3}


@pytest.mark.parametrize(("command", "host", "plugin"), [("old", "new", "old"), ("new", "old", "new")])
def test_the_library_that_run_preloads_records_for_both(sdk, built, watched, command, host, plugin):
    program = [built(host) / "host", built(plugin) / "libplugin.so"]
    run = watched(sdk(command).command, "run", "--trace-thread-join=off", "--", *program)
    assert run.told["elected"] == {"libomnitrace.so.1"}
    check_host_and_plugin(run)


@pytest.mark.parametrize("host", ["old capable", "new capable"])
def test_the_function_hooks_of_a_library_that_loses_still_record(build, built, prefix, watched, host):
    hooked = build(COPIES / "hooked.c", "-shared", "-fPIC", "-finstrument-functions", link=())
    run = watched(built(host) / "host", hooked, preload=[prefix / "lib/libomnitrace.so.1"])
    assert (run.told["elected"], run.told["not elected"]) == ({"host"}, {"libomnitrace.so.1"})
    function = "host_outer > plugin_record"
    paths = regions("host") | {function: 1, f"{function} > leaf": 100, f"{function} > called_back": 1}
    for pid, times in processes(run):
        check_one_tree(run, pid, times, paths, ["host"])


def test_a_copy_that_loses_counts_for_the_child_after_a_fork(built, watched, omnitrace, record):
    probe = record(omnitrace, "run", "-H", "-C", "page-faults", "--", "true", output_path="probe")
    if "page_faults is not measured" in probe.stderr:
        pytest.skip("needs perf_event_open")
    run = watched(built("new capable") / "host", built("new") / "libplugin.so")
    for trace in check_host_and_plugin(run):
        # The counter that the child inherits would go on counting for the parent, which waits.
        assert min(it.args["page_faults"] for it in trace.named("plugin_measured")) >= 2**20 / mmap.PAGESIZE


@pytest.mark.parametrize("flags", [[], ["-DELECTED"]])
def test_a_copy_whose_table_is_too_short_is_never_called(build, record, flags):
    damaged = build(COPIES / "damaged.c", "-shared", "-fPIC", *flags, link=())
    run = record(build("tests/c/contract.c"), "outer_pop", enabled=1, LD_PRELOAD=damaged)
    assert run.calls()["inner"] == 1 and ("is damaged" in run.stderr) == bool(flags)


def stripped(file, folder):
    copy = folder / file.name
    call(["strip", "--strip-all", "-o", copy, file])
    return copy


# The installed library is built with LTO too, so only a program needs this in every run of the tests.
@pytest.mark.parametrize("target", ["--bin=host", pytest.param("--lib", marks=pytest.mark.stress)])
@pytest.mark.stress
def test_the_note_survives_lto_in_rust(sdk, built, omnitrace, watched, tmp_path, target):
    # rustc passes --gc-sections to the linker by itself.
    sdk("new").cargo("rustc", "--package=copies", *OPTIMIZED, target, "--", "-Clto=fat", "-Copt-level=1")
    host, plugin = (
        (BUILT / "release", built("new")) if target == "--bin=host" else (built("new"), BUILT / "release")
    )
    program = [stripped(file, tmp_path) for file in (host / "host", plugin / "libplugin.so")]
    run = watched(*program)
    assert (run.told["elected"], run.told["not elected"]) == ({"host"}, {"libplugin.so"})
    call([omnitrace, "report", run.folder])
    check_host_and_plugin(run)


@pytest.mark.parametrize("archive", ["libplugin.a", "libomnitrace.a"])
def test_the_note_survives_in_an_archive_that_is_linked_into_c(
    sdk, built, prefix, watched, tmp_path, archive
):
    if archive == "libplugin.a":
        # Without LTO the archive has many objects, and the linker takes only those that are referred to.
        sdk("new").cargo("rustc", "--package=copies", "--lib", "--crate-type=staticlib")
        link, library = ["-DRUST", BUILT / "debug" / archive], prefix / "lib/libomnitrace.so.1"
    else:
        link, library = [prefix / "lib" / archive], built("new") / "libplugin.so"
    flags = ["-flto", "-Wl,--gc-sections", *link, "-ldl", "-lm"]
    program = sdk("new").compile(COPIES / "linked.c", tmp_path / "whole/linked", *flags, link=())
    run = watched(stripped(program, tmp_path), library, enabled="on")
    assert run.told["elected"] | run.told["not elected"] == {"linked", library.name}
    paths = regions("plugin", "main > ") | {"main": 1, "main > plugin_outer > called_back": 1}
    check_one_tree(run, "*", 1, paths, ["plugin"])

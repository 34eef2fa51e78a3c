"""`omnitrace run --functions`: what is recorded, and that the program does what it does bare."""

import re
import shutil
import sys
from collections import Counter

import pytest
from patching import ONLY_X86, SOURCES, coverage, listed, names, reasons
from tools import call, need, skip

pytestmark = ONLY_X86


@pytest.fixture
def patched(tool, record):
    """Runs a program bare, and then with these flags and settings."""

    def patched(*command, flags=(), **settings):
        bare = record(*command, **settings)
        shutil.rmtree(bare.folder, ignore_errors=True)
        run = tool("run", "--functions", *flags, "--", *command, **settings)
        assert run.stdout == bare.stdout != "", run.stderr
        return run

    return patched


def paths(run):
    """The calls of each path on all threads, from the flat layout."""
    found, path = Counter(), []
    for indent, name, count in re.findall(
        r"^\| \S*>>> ( *\|_|)(.*?) +\| +(\d+) \|", run.file("wall_clock-*.txt").read_text(), re.M
    ):
        path[len(indent) // 2 :] = [name]
        found[" > ".join(path)] += int(count)
    return found


COUNTED = {
    "main": 1,
    "fibonacci": 1973,
    "worker": 2,
    "jumps_twice": 6000,
    "jumps_to_leaf": 6000,
    "leaf": 6001,
}


def some(calls, wanted):
    return {name: calls[name] for name in wanted}


@pytest.mark.parametrize(
    ("source", "flags", "compiler", "least"),
    [
        ("counted.c", ["-O2"], "gcc", 8),
        ("counted.c", ["-Os", "-no-pie", "-fno-pie", "-fcf-protection"], "gcc", 8),
        ("counted.c", ["-O0"], "clang", 8),
        ("counted.c", ["-O2", "-fpatchable-function-entry=7,2"], "gcc", 8),
        ("counted.cpp", ["-O2"], "g++", 5),
        ("counted.f90", ["-O2", "-fno-inline"], "gfortran", 4),
    ],
    ids=lambda it: " ".join(it) if isinstance(it, list) else str(it),
)
def test_the_counts_are_those_of_the_compiler_s_hooks(
    compiled, patched, tool, source, flags, compiler, least
):
    hooked = tool("run", "--", compiled(source, *flags, "-finstrument-functions", compiler=compiler)).calls()
    calls = patched(compiled(source, *flags, compiler=compiler)).calls()
    # The hooks also see what was inlined, and the patches what the compiler has added.
    inlined = {"atol", "MAIN__", "shapes::Square::Square", "shapes::Shape::Shape"}
    wanted = {name: count for name, count in hooked.items() if name not in inlined}
    assert some(calls, wanted) == wanted and len(wanted) >= least


def test_the_counts_are_uftrace_s(compiled, patched, tmp_path):
    need("uftrace", "uftrace")
    program = compiled("counted.c", "-fpatchable-function-entry=5")
    call(["uftrace", "record", "--no-libcall", "--no-event", "-P", ".", program], cwd=tmp_path)
    report = call(["uftrace", "report", "--output-fields=call"], cwd=tmp_path)
    theirs = {name: int(count) for count, name in re.findall(r"^ +(\d+)  (\w+)$", report, re.M)}
    assert some(patched(program).calls(), theirs) == theirs and theirs.keys() >= COUNTED.keys()


@pytest.mark.parametrize("settings", [{}, {"clock": "monotonic"}], ids=["quick", "general"])
def test_a_tail_call_is_inside_its_caller(compiled, patched, settings):
    run = patched(compiled("counted.c"), **settings)
    assert paths(run)["worker > jumps_twice > jumps_to_leaf > leaf"] == 6000
    assert some(run.slices(), COUNTED) == some(run.calls(), COUNTED) == COUNTED


def test_a_stripped_binary_has_its_functions_and_a_debug_file_their_names(compiled, patched, tmp_path):
    program = shutil.copy(compiled("counted.c", "-g"), tmp_path / "bare")
    address = int(re.search(r"(\w+) t fibonacci", call(["nm", program]))[1], 16)
    call(["objcopy", "--only-keep-debug", "bare", "bare.debug"], cwd=tmp_path)
    call(["objcopy", "--strip-all", "--add-gnu-debuglink=bare.debug", "bare"], cwd=tmp_path)
    assert some(patched(program).calls(), COUNTED) == COUNTED
    (tmp_path / "bare.debug").unlink()
    assert patched(program).calls()[f"bare+{address:#x}"] == 1973


@pytest.fixture
def control(compiled):
    return compiled("control.cpp", "-rdynamic")


THROWN = {
    "main > throws > jumps_to_rethrows > rethrows > fails > fails > fails": 500,
    "main > throws > leaf": 500,
}
LEFT = {
    "throws": THROWN,
    "jumps": {"main > jumps > leaps > leaps > leaps": 500, "main > jumps > leaf": 500},
    "switches": {"main > switches > resumes": 101, "resumes": 101, "resumes > leaf": 100},
    "looks_back": {"main > looks_back > calls_back > prints_stack": 1},
    "faults": {"main > faults > reads > recovers": 2, "main > faults > leaf": 1},
    "raises": {"main > raises > handles > leaf": 300},
    "allocates": {"main > allocates": 1},
    "interrupted": {"main > interrupted": 1},
    "cancels": {"doomed > waits": 60},
    "descends": {"main > descends > leaf": 1},
}


@pytest.mark.parametrize("way", LEFT)
def test_any_way_of_leaving_a_function_works_and_nests(control, patched, way):
    run = patched(control, way, profile=1, throttle_count=0)
    assert some(paths(run), LEFT[way]) == LEFT[way]
    # A thread can be cancelled in the middle of a begin or an end.
    assert "incomplete" not in run.stderr or way == "cancels"
    if way == "allocates":
        refused = int(re.search(r"interrupted the C library: (\d+)", run.stderr)[1])
        assert refused + sum(n for name, n in run.calls().items() if name.startswith("fresh<")) >= 300


def test_a_loop_of_tail_calls_stays_shallow_and_is_throttled(control, patched):
    run = patched(control, "bounces", profile=1, throttle_count=0)
    assert run.calls()["ping"] == run.calls()["pong"] == 50001 and len(paths(run)) < 15
    assert "ping, pong" in patched(control, "bounces", throttle_count=5000).stderr


def test_children_of_fork_and_vfork(control, patched):
    run = patched(control, "forks")
    assert run.calls()["leaf"] == 5 and len(run.files("wall_clock-*.json")) == 3


@pytest.mark.parametrize(
    ("flags", "package"),
    [
        (["-static-libgcc", "-static-libstdc++"], None),
        (["-Wl,--no-as-needed", "-l:libunwind.so.8"], "libunwind8"),
    ],
    ids=["its own", "nongnu"],
)
def test_exceptions_with_another_unwinder(compiled, patched, flags, package):
    if package and "libunwind.so.8" not in call(["/sbin/ldconfig", "-p"]):
        skip(f"needs the system package {package}")
    run = patched(compiled("control.cpp", "-rdynamic", *flags), "throws", profile=1)
    assert some(paths(run), THROWN) == THROWN


def test_rust_s_panics_and_backtraces(patched, tmp_path):
    call(["rustc", "-O", "-Dwarnings", "--edition=2024", SOURCES / "panics.rs"], cwd=tmp_path)
    run = patched(tmp_path / "panics", profile=1)
    assert run.stdout == "100 true 1005 [true, true, true]\n" and run.calls()["panics::descend"] == 1005


@pytest.mark.parametrize("settings", [{}, {"clock": "monotonic"}], ids=["quick", "general"])
def test_no_register_changes(compiled, patched, settings):
    run = patched(compiled("registers.c", "-lm"), profile=1, **settings)
    called = ["changes_none", "variadic", "many", "extended", "wide", "vectors"]
    assert run.stdout.startswith("10000 ") and some(run.calls(), called) == dict.fromkeys(called, 5000)


def test_what_is_not_safe_is_skipped_with_its_reason(compiled, patched):
    run = patched(compiled("awkward.c"))
    wanted = {
        "loops": "a loop starts",
        "entered": "a jump lands",
        "entered_by_table": "a jump lands",
        "returns_early": "a jump lands",
        "gives_flags": "flags",
        "pops": "uses its return address",
        "reader": "uses its return address",
        "jumps_to_reader": "jumps to a function",
        "undecodable": "no instructions",
        "reads_red_zone": "below the stack pointer",
        "cramped": "shorter than a jump",
        "untabled": "no unwind table",
        "indirect": "resolve a symbol",
        "_start": "not entered by a call",
    }
    found = reasons(run.folder)
    assert found.keys() == wanted.keys() and all(wanted[name] in found[name] for name in wanted), found
    assert some(run.calls(), ["tiny", "splits", "chosen"]) == {"tiny": 2, "splits": 1, "chosen": 1}
    assert "from generated code or code without unwind tables: 1" in run.stderr
    assert names(run.folder, "available") == names(run.folder, "instrumented") | found.keys()


def test_a_cold_part_is_no_function_even_without_its_name(compiled, tool):
    whole, stripped = (
        listed(tool("run", "--simulate", "--", compiled("counted.cpp", *flags)).folder, "available")
        for flags in ([], ["-s"])
    )
    assert ".cold" in call(["nm", compiled("counted.cpp")]) and len(whole) == len(stripped) == 6


def test_libraries_are_patched_before_their_constructors_and_at_each_load(compiled, patched):
    first, second = (
        compiled("plugin.c", "-shared", "-fPIC", f"-DSTEP={n}", name=f"lib{n}.so") for n in (1, 2)
    )
    run = patched(compiled("host.c", f"-Wl,-rpath,{first.parent}"), "lib1.so", second, "lib1.so", first)
    wanted = {"plugin_starts": 4, "plugin_thread": 4, "plugin_work": 4, "plugin_step": 44, "opens": 4}
    assert some(run.calls(), wanted) == wanted
    assert {it[0] for it in listed(run.folder, "instrumented")} == {"host", "lib1.so", "lib2.so"}
    calls = patched(compiled("host.c"), first, second, flags=["--module-exclude", "lib2"]).calls()
    assert calls["plugin_work"] == 1 and calls["opens"] == 2


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_short_functions_are_throttled_while_threads_run_them(compiled, patched, level):
    run = patched(compiled("hot.c", level), flags=["--function-keep", "short_7$"], profile=1)
    calls = run.calls()
    assert (calls["long_one"], calls["short_7"]) == (1200, 600_000)
    throttled = {key.split()[1] for key in run.metadata()["info"] if key.startswith("THROTTLED ")}
    assert throttled == {f"short_{n}" for n in range(16)} - {"short_7"} and "were throttled" in run.stderr
    assert all(calls[name] < 200_000 for name in throttled)


def test_dear_components_throttle_sooner_unless_a_limit_is_set(compiled, patched):
    dear = {"timemory_components": "thread_cpu_clock,peak_rss,read_char", "profile": 1}
    calls = patched(compiled("hot.c"), 10, **dear).calls()
    assert calls["long_one"] == 40 and all(calls[f"short_{n}"] < 15_000 for n in range(16)), calls
    assert patched(compiled("hot.c"), 1, throttle_count=100_000, **dear).calls()["short_0"] == 2000


def test_the_samplers_own_calls_into_python_are_not_recorded(patched):
    flags = [
        "--sample",
        "--function-include",
        "^(Py_IsInitialized|PyGILState_GetThisThreadState|Py_RunMain)$",
    ]
    run = patched(sys.executable, "-c", "print(sum(range(10**7)))", flags=flags, profile=1)
    assert set(run.calls()) == {"Py_RunMain"}


def test_components_do_not_allocate_in_a_handler_that_has_interrupted_malloc(compiled, patched):
    run = patched(
        compiled("interrupts_malloc.c"), timemory_components="peak_rss", profile=1, throttle_count=0
    )
    assert run.calls()["main"] >= 1


def test_samples_keep_every_frame(compiled, patched, tool):
    patched(compiled("hot.c"), 150, flags=["--sample", "-f", "2000"], profile=1, throttle_count=0)
    stacks = [
        it.rsplit(" ", 1) for it in tool("report", "out", "--sampled", "--format=folded").stdout.splitlines()
    ]
    whole = sum(float(n) for stack, n in stacks if re.search(r"start_thread;worker;long_one(;|$)", stack))
    assert whole > 0.95 * sum(float(n) for stack, n in stacks if stack != "(not sampled)"), stacks


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--function-include", "^(leaf|main)$"], {"leaf", "main"}),
        (["--function-restrict", "^jumps", "--function-exclude", "twice"], {"jumps_to_leaf"}),
        (["--min-instructions", "18", "--function-keep", "^leaf"], {"main", "fibonacci", "leaf"}),
        (["--min-address-range", "150"], {"main"}),
        (
            ["--module-restrict", r"counted\.c$", "--function-include", "^main", "--label", "file", "line"],
            {"main [counted.c:34]"},
        ),
        (["--module-exclude", r"counted\.c$"], set()),
    ],
    ids=lambda it: " ".join(it) if isinstance(it, list) else "",
)
def test_filters_and_labels(compiled, patched, flags, wanted):
    run = patched(compiled("counted.c", "-g"), flags=flags)
    assert (
        set(run.calls()) - {"pthread_create", "pthread_join"} == names(run.folder, "instrumented") == wanted
    )


def test_coverage_has_what_ran_and_what_never_did(compiled, tool):
    run = tool("run", "--mode", "coverage", "--", compiled("counted.c"))
    ran = dict.fromkeys([*COUNTED, "compare", "constructor"], True)
    assert coverage(run.folder) == ran | {"never_called": False, "_start": None} and run.stdout == "610 99\n"
    assert "8 of 9 functions ran (88.9%), and 1 more could not be watched" in run.stderr
    assert re.search(
        r"^never +counted +never_called$", run.file("instrumentation/coverage.txt").read_text(), re.M
    )


def test_a_killed_program_keeps_its_calls_and_its_coverage(compiled, tool):
    endless = ["timeout", "--foreground", "--signal=KILL", "1", compiled("counted.c"), "70"]
    run = tool("run", "--mode=coverage", "--", *endless, status=137)
    assert coverage(run.folder)["fibonacci"] and coverage(run.folder)["never_called"] is False
    run = tool("run", "--functions", "--", *endless, status=137, profile=1)
    assert run.calls()["leaf"] == 6001 and "main (incomplete)" in run.stderr


@pytest.mark.parametrize("obstacle", ["a shadow stack", "does not allow code to be changed"])
def test_where_nothing_may_be_patched_one_message_says_so(compiled, tool, record, obstacle):
    plugin, before, variables = compiled("plugin.c", "-shared", "-fPIC", "-DSTEP=1", name="lib1.so"), [], {}
    if "shadow" in obstacle:
        variables = {"LD_PRELOAD": compiled("forbids.c", "-shared", "-fPIC", "-DLIBRARY")}
    elif record(compiled("forbids.c"), "/bin/true", status=None).status:
        pytest.skip("a process can forbid new code from Linux 6.3")
    else:
        before = [compiled("forbids.c")]
    run = tool("run", "--functions", "--", *before, compiled("host.c"), plugin, **variables)
    assert run.stdout == "21\n" and run.stderr.count(obstacle) == 1 and "plugin_work" not in run.calls()
    assert "does not allow" in reasons(run.folder)["plugin_work"]


def test_the_files_have_the_longest_of_many_paths_and_the_report_all(compiled, patched, tool):
    run = patched(compiled("paths.c"), profile=1, throttle_count=0)
    rows = tool("report", "out", "--format=csv").stdout.splitlines()
    assert "5000 longest call paths" in run.stderr and 4000 < len(paths(run)) <= 5000
    assert len(rows) == 1 + 2**14 and paths(run)["main > left > left"] == 1


def test_a_binary_with_hooks_is_not_recorded_twice(compiled, patched):
    run = patched(compiled("counted.c", "-O2", "-finstrument-functions", compiler="gcc"))
    assert some(run.calls(), COUNTED) == COUNTED and "built with -finstrument-functions" in run.stderr


def test_a_program_s_own_regions_keep_their_ends(build, tool):
    program = build("examples/cpp/sort.cpp", "-O0")
    own = tool("run", "--", program, output_path="own").folder
    run = tool("run", "--functions", "--", program, profile=1)
    regions = type(run)(run.folder.parent / own).calls()
    assert regions and all(run.calls()[name] >= count for name, count in regions.items())
    assert "pops ignored" not in run.stderr and "outlived" not in run.stderr


@pytest.mark.parametrize("library", ["libomnitrace.so", "libomnitrace-preload.so"])
def test_a_signal_in_our_plt_can_be_unwound(prefix, library):
    file = prefix / "lib" / library
    start = re.search(r" \.plt +PROGBITS +([0-9a-f]+)", call(["readelf", "--sections", "--wide", file]))[1]
    assert f"pc={start}.." in call(["readelf", "--debug-dump=frames", file])

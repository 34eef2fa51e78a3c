"""The Python package: regions, sessions, tables and Omnitrace's API."""

import re
import shutil
import sys

import pytest
from pythons import Python, environment_of, install, interpreters, wheel
from tools import ROOT, call, need


@pytest.fixture
def with_pandas(tmp_path_factory, tmp_path):
    return Python(environment_of(sys.version_info.minor, tmp_path_factory.getbasetemp()), tmp_path)


def samples(page):
    return re.findall(r"^```python\n(.*?)^```$", (ROOT / page).read_text(), re.S | re.M)


def check_readme(python):
    (sample,) = samples("README.md")
    shown = (ROOT / "README.md").read_text().split(sample)[1].split("```text\n")[1].split("```")[0]
    printed = python.traced(sample).stderr
    assert [re.findall(r" (\d+)  (.+)$", it, re.M) for it in (printed, shown)] == [
        [("1", "solve"), ("64", "  assemble")]
    ] * 2


def test_the_readme_example_runs_from_the_wheel(python):
    check_readme(python)
    version = python.command("omnitrace", "--version").stdout
    assert version == python.command("omnitrace-python", "--version").stdout
    assert "wall_clock" in python.command("omnitrace-avail").stdout
    # The interpreter that starts the command sets this for itself, and ignores SIGPIPE.
    inherited = python.command(
        "omnitrace-run", "--", "sh", "-c", 'echo "$LC_CTYPE"; kill -PIPE $$', status=-13
    )
    assert inherited.stdout == "\n"


@pytest.mark.stress
@pytest.mark.parametrize("choose", [min, max])
def test_the_readme_example_runs_from_the_git_url(choose, git_url, tmp_path):
    check_readme(
        Python(install(tmp_path / "venv", interpreters()[choose(interpreters())], f"git+{git_url}"), tmp_path)
    )


def test_the_build_backend_describes_the_wheel_without_building(tmp_path):
    printed = call([sys.executable, "-m", "pip", "install", "--dry-run", "--no-index", ROOT], cwd=tmp_path)
    assert f"Would install omnitrace-sdk-{wheel().name.split('-')[1]}" in printed


def test_the_manuals_samples_run_and_pass_a_type_check(with_pandas, record):
    for number, sample in enumerate(samples("docs/python.md")):
        name = with_pandas.script(sample, f"sample{number}.py")
        record(with_pandas.programs / "python", name)
    with_pandas.script(
        "import omnitrace\n@omnitrace.region\ndef f(n: int) -> int: return n\nf('')", "wrong.py"
    )
    checked = with_pandas.command(
        "python",
        "-m",
        "mypy",
        "--follow-imports=silent",
        "--config-file",
        ROOT / "pyproject.toml",
        f"--cache-dir={ROOT}/target/mypy-samples",
        ".",
        status=1,
    )
    assert re.findall(r"^(\S+): error", checked.stdout, re.M) == ["wrong.py:4"]


def test_decorated_functions_of_each_kind_behave_as_bare_ones(python):
    bare = python.bare("kinds.py")
    dormant = python.bare("kinds.py", "decorated")
    assert (dormant.stdout, dormant.stderr, dormant.folder.exists()) == (bare.stdout, "", False)
    recorded = python.enabled("kinds.py", "decorated", verbose=-1)
    assert (recorded.stdout, recorded.stderr) == (bare.stdout, "")
    assert python.calls() == {
        "leaf": 1,
        "numbers": 2,
        "numbers > leaf": 4,
        "fetch": 3,
        "fetch > leaf": 5,
        "stream": 2,
        "stream > leaf": 3,
    }


def test_a_decorated_function_is_used_as_any_other(python):
    run = python.enabled("""
        import copy, functools, gc, inspect, pickle, traceback, weakref, omnitrace
        class Plate:
            @omnitrace.region
            def relax(self, n): "Relaxes."; return n
            @omnitrace.region
            @classmethod
            def make(cls): return cls()
            @property
            @omnitrace.region("area", category="geometry")
            def size(self): return 1 / 0
        plate = Plate.make()
        bound = plate.relax
        assert (bound(1), plate.relax(n=2), Plate.relax(plate, 3), bound.__doc__) == (1, 2, 3, "Relaxes.")
        assert pickle.loads(pickle.dumps(Plate.relax)) is Plate.relax is copy.deepcopy(Plate.relax)
        assert inspect.isfunction(Plate.relax) and "Relaxes." in inspect.getsource(bound)
        assert omnitrace.region("again")(Plate.relax)(plate, 4) == 4
        assert omnitrace.region("largest")(functools.partial(max, 1))(2) == 2
        try: plate.size
        except ZeroDivisionError as error:
            print([it.name for it in traceback.extract_tb(error.__traceback__)])
        def cycle():
            @omnitrace.region
            def again(): return again
            return weakref.ref(again())
        gone = cycle(); gc.collect(); assert gone() is None
    """)
    assert run.stdout == "['<module>', 'size']\n"
    assert python.calls() == {
        "Plate.make": 1,
        "Plate.relax": 3,
        "again": 1,
        "again > Plate.relax": 1,
        "largest": 1,
        "area": 1,
        "cycle.again": 1,
    }


@pytest.mark.parametrize("enabled", ["on", "off"])
def test_bad_input_is_refused_whether_or_not_it_records(python, enabled):
    source = """
        import omnitrace as o
        for call in [lambda: o.region(""), lambda: o.region(3), lambda: o.region(int), o.region().__enter__,
                     lambda: o.mark(None), lambda: o.counter("x", "1"), o.Session(no_such_key=1).start,
                     lambda: setattr(o.config, "exclude_modules", "("),
                     lambda: setattr(o.config, "trace", 1)]:
            try: call()
            except Exception as error: print(type(error).__name__.removesuffix("Error"), end=" ")
        with o.region("half \\ud800", odd=object(), huge=10**30): pass
    """
    assert (
        python.bare(source, enabled=enabled).stdout == "Value Type Type Type Type Type Value Value Attribute "
    )


def test_sessions_follow_one_another(python):
    run = python.bare("""
        import omnitrace
        work = omnitrace.region("work")(lambda: omnitrace.is_recording())
        assert not work()
        for name, count in [("first", 2), ("second", 3)]:
            with omnitrace.Session(output_path=name) as session:
                assert all([work() for _ in range(count)])
                try: omnitrace.Session().start()
                except RuntimeError: print("busy")
            assert session.folder.name == name and not work()
        omnitrace.Session(output_path="left").start(); work()
    """)
    assert run.stdout == "busy\nbusy\n"
    assert [python.calls(it) for it in ("first", "second", "left")] == [{"work": n} for n in (2, 3, 1)]


def test_omnitraces_api(python):
    python.bare("""
        import omnitrace
        from omnitrace.user import region, push_region, pop_region
        from omnitrace.profiler import config
        def inner(): pass
        def hidden(): inner()
        @omnitrace.noprofile()
        def unseen(): inner()
        @omnitrace.profile()
        def outer(): inner(); unseen(); hidden()
        config.exclude_functions = ["^other$"]
        config.exclude_functions = ["^hidden$"]
        assert config.exclude_functions == ["^other$", "^hidden$"] and not omnitrace.is_initialized()
        omnitrace.initialize("script.py")
        inner(); outer(); inner()
        with omnitrace.profile(), region("block"): inner()
        push_region("pushed"); omnitrace.profile().runcall(inner); omnitrace.profile().run("inner()")
        pop_region("pushed")
        for stop, start in [("stop_trace", "start_trace"), ("stop_thread_trace", "start_thread_trace")]:
            getattr(omnitrace.user, stop)(); outer(); getattr(omnitrace.user, start)()
        region("decorated")(inner)()
        omnitrace.finalize(); outer()
        assert omnitrace.is_initialized() and omnitrace.is_finalized()
        for again in (omnitrace.initialize, omnitrace.finalize):
            try: again(); raise SystemExit("no error")
            except RuntimeError: pass
    """)
    once = ["outer", "outer > inner", "block", "block > inner", "pushed", "decorated"]
    assert python.calls() == dict.fromkeys(once, 1) | {"pushed > inner": 2}


def test_daemon_threads_inside_regions_let_the_process_end(python):
    source = """
        import threading, time, omnitrace
        inside = threading.Barrier(3)
        @omnitrace.region
        def spin():
            inside.wait()
            while True: time.sleep(0.0001)
        @omnitrace.region
        def generator(): yield spin.__wrapped__()
        class Slow:
            def __del__(self, sleep=time.sleep): sleep(0.1)
        time.last = Slow()
        for target in (spin, lambda: next(generator())): threading.Thread(target=target, daemon=True).start()
        inside.wait()
    """
    python.enabled(source)
    assert python.calls() == {"spin": 1, "generator": 1}


@pytest.mark.parametrize("language", ["C", "Rust"])
def test_python_and_an_extension_make_one_tree(python, rust, language):
    need("cc", "gcc")
    (package,) = python.programs.parent.glob("lib/*/site-packages/omnitrace")
    source = """#include <omnitrace/omnitrace.h>
        void native(void (*back)(void)) {
          omnitrace_push_region("native"); back(); omnitrace_pop_region("native");
        }"""
    places = [f"-I{package}/include", f"-L{package}/lib", "-l:libomnitrace.so.1"]
    call(["cc", "-shared", "-fPIC", "-xc", "-", "-o", python.home / "native.so", *places], input=source)
    if language == "Rust":
        shutil.copy(rust / "examples/libextension.so", python.home / "native.so")
    script = """
        import ctypes, omnitrace
        native = ctypes.CDLL("./native.so").native
        def back(): pass
        callback = ctypes.CFUNCTYPE(None)(back)
        @omnitrace.profile()
        def outer(): native(callback)
        outer()
    """
    for run in (python.bare, python.under_run):
        assert len(run(script).files("journal*")) == 1
        assert python.calls() == {"outer": 1, "outer > native": 1, "outer > native > back": 1}


def test_a_run_as_tables(with_pandas):
    with_pandas.bare("""
        import asyncio, os, subprocess, sys, time, warnings, omnitrace
        from omnitrace import tables
        async def request():
            with omnitrace.region("request"): await asyncio.sleep(0)
        async def both(): await asyncio.gather(request(), request())
        with omnitrace.Session() as session:
            for n in range(3):
                with omnitrace.region("=solve", n=n, exact=True, norm=0.5, mode="cg", data=[]):
                    omnitrace.counter("residual", 1 / (n + 1)); omnitrace.mark("saved", n=n); time.sleep(0.02)
                omnitrace.step()
            asyncio.run(both())
        warnings.simplefilter("error", tables.IncompleteWarning)
        regions, slices = tables.regions(session.folder).set_index("path"), tables.slices(session.folder)
        assert regions.calls.to_dict() == {"=solve": 3, "request": 2}
        kinds = {("mark", "saved"): 3, ("mark", "step"): 3, ("region", "=solve"): 3, ("span", "request"): 2}
        assert slices.groupby(["kind", "name"]).size().to_dict() == kinds
        solves = slices[slices.name == "=solve"]
        assert solves.fields.iloc[2] == {"n": 2, "exact": True, "norm": 0.5, "mode": "cg", "data": "<list>"}
        assert abs(solves.duration_ns.sum() - regions.total_ns["=solve"]) <= 3
        assert slices.start_ns.is_monotonic_increasing and set(slices.pid) == {os.getpid()}
        assert [it["number"] for it in slices[slices.category == "step"].fields] == [1, 2, 3]
        assert list(tables.counters(session.folder).query("name == 'residual'").value) == [1, 1 / 2, 1 / 3]
        found = tables.findings(session.folder)
        assert set(found.region) <= {"=solve"} and found.attrs["elapsed_ns"] >= solves.duration_ns.sum()

        killed = "import omnitrace, os; omnitrace.user.push_region('open'); os.kill(os.getpid(), 9)"
        subprocess.run([sys.executable, "-c", killed], env={"OMNITRACE_OUTPUT_PATH": "killed"})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert list(tables.slices("killed").complete) == [False] and caught
        try: tables.regions("nowhere"); raise SystemExit("no error")
        except OSError as error: assert "nowhere" in str(error)
    """)

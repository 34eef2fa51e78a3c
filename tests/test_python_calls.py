"""`python -m omnitrace`: every call as a region, and the script as it would be without."""

import signal

import pytest

NESTED = """
    import helper
    def inner(n): return helper.assist()
    def outer(n): return [inner(n), (lambda: inner(n))()]
    outer(3)
"""
ENDINGS = {
    "raise KeyError('k')": 1,
    "sys.exit(7)": 7,
    "sys.exit('why')": 1,
    "signal.raise_signal(signal.SIGINT)": -signal.SIGINT,
}


def below(calls, root):
    return {path: count for path, count in calls.items() if path.split(" > ")[0] == root}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_script_ends_as_usual_and_has_its_reports(python, ending):
    source = f"""
        import os, signal, sys, omnitrace
        print(sys.argv, sys.path[0], __file__, __spec__, sorted(globals()), sys._getframe().f_back)
        print([it for it in os.environ if "PYTHON" in it], signal.getsignal(signal.SIGINT))
        @omnitrace.region
        def work():
            {ending}
        work()
    """
    bare = python.bare(source, "-b", "--", "x", status=ENDINGS[ending])
    for record in (python.traced, python.enabled):
        run = record(source, "-b", "--", "x", status=bare.status, verbose=-1)
        assert (run.stdout, run.stderr) == (bare.stdout, bare.stderr)
        assert run.calls()["work"] == 1 and run.files("perfetto-trace-*.proto")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], {"outer": 1, "outer > inner": 2, "outer > inner > assist": 2}),
        (["-E", "^inner"], {"outer": 1}),
        (["-ME", "script"], {"assist": 2}),
        (["-ME", "script", "-I", "^inner"], {"inner": 2, "inner > assist": 2}),
        (["-R", "lambda", "assist"], {"assist": 1, "<lambda>": 1, "<lambda> > assist": 1}),
        (["-MR", "helper"], {"assist": 2}),
        (["-MI", "helper", "-ME", "."], {"assist": 2}),
        (["-R", "outer", "--label", "args"], {"outer(n=3)": 1}),
        (["-R", "outer", "--label", "line"], {"outer:4": 1}),
        (["-R", "outer", "--label", "file", "-F", "off"], {"[outer][script.py]": 1}),
        (["-R", "outer", "--label", "args", "file", "line"], {"[outer(n=3)][script.py:4]": 1}),
        (["-R", "assist", "--trace-c"], {"assist": 2, "assist > len": 2}),
    ],
    ids=str,
)
def test_filters_and_labels(python, flags, expected):
    python.script("def assist(): return len('')", "helper.py")
    python.traced(NESTED, flags=flags)
    assert python.calls() == expected


def test_builtins_set_up_config_and_annotations(python):
    python.script("import builtins; builtins.answer = (lambda: 42)()", "setup.py")
    python.script("OMNITRACE_MAX_DEPTH = 2", "my.cfg")
    source = """
        def deep(): pass
        def inner(): deep()
        @noprofile
        def unseen(): inner()
        @profile
        def outer(n): inner(); unseen()
        inner(); outer(answer)
        with trace: deep()
        print(answer, __debug__)
    """
    flags = ["-b", "-s", "setup.py", "-c", "my.cfg", "-a", "--", python.script(source)]
    run = python.command("python", "-Om", "omnitrace", *flags)
    assert run.stdout == "42 False\n"
    assert python.calls() == {"outer": 1, "outer > inner": 1, "deep": 1}
    assert b"stacksize" in run.file("*.proto").read_bytes()
    assert python.command("omnitrace-python", *flags, enabled="off").stdout == "42 True\n"
    assert not run.folder.exists()


def test_a_module_runs_and_bad_flags_are_named(python):
    python.script("def work(): pass\nwork()", "tool.py")
    python.command("omnitrace-python", "-MR", "/tool.py", "--", "-m", "tool")
    assert python.calls() == {"work": 1}
    faults = {
        "name a script": [],
        "no script": ["gone.py"],
        "regular expression": ["-E", "(", "--", "tool.py"],
    }
    for message, words in faults.items():
        assert message in python.command("omnitrace-python", *words, status=2).stderr


def test_generators_and_tasks_count_once(python):
    assert python.traced("kinds.py", flags=["-MR", "script"]).stdout == python.bare("kinds.py").stdout
    for argument in ("plain", "decorated"):
        python.traced("kinds.py", argument, flags=["-MR", "script"])
        counts = {name: python.calls_of(name) for name in ("leaf", "numbers", "fetch", "stream", "tasks")}
        assert counts == {"leaf": 13, "numbers": 2, "fetch": 3, "stream": 2, "tasks": 1}
        assert python.calls()["fetch > leaf"] == 5


def test_a_region_outlives_the_call_that_begins_it(python):
    run = python.traced("""
        import omnitrace
        class Phase:
            def __enter__(self): omnitrace.user.push_region("phase")
            def __exit__(self, *error): omnitrace.user.pop_region("phase")
        def work(): pass
        def main():
            with Phase(): work()
            work()
        main()
    """)
    counted = {path: count for path, count in below(python.calls(), "main").items() if count}
    paths = [
        "main",
        "main > __enter__",
        "main > __exit__",
        "main > phase",
        "main > phase > work",
        "main > work",
    ]
    assert counted == dict.fromkeys(paths, 1) and "early" not in run.stderr


def test_threads_and_code_that_comes_and_goes(python):
    python.traced("""
        import threading
        def leaf(): pass
        def work(): [leaf() for _ in range(500)]
        threads = [threading.Thread(target=work) for _ in range(4)]
        [it.start() for it in threads]; [it.join() for it in threads]
        for n in range(300):
            names = {}
            exec(compile(f"def made{n % 3}(): pass", "made.py", "exec"), names)
            names.pop(f"made{n % 3}")()
        def endless(): endless()
        try: endless()
        except RecursionError: leaf()
    """)
    expected = {"work": 4, "work > leaf": 2000, "leaf": 1, "made0": 100, "made1": 100, "made2": 100}
    assert expected.items() <= python.calls().items()


def test_short_frequent_functions_are_throttled_and_named(python):
    source = """
        def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
        def after(): pass
        def main(): fib(20); fib(20); after()
        main()
    """
    run = python.traced(source, throttle_count=2000, throttle_value=10**11)
    assert 2000 <= python.calls_of("fib") < 21891 and python.calls()["main > after"] == 1
    assert "throttled" in run.stderr and "fib" in run.stderr.split("throttled")[1]
    python.traced(source, throttle_count=0, throttle_value=10**11)
    assert python.calls_of("fib") == 2 * 21891


def test_another_profiler_keeps_working(python):
    run = python.bare("""
        import cProfile, pstats, sys, omnitrace
        def work(): pass
        with cProfile.Profile() as theirs, omnitrace.profile(): work()
        print([it[0] for key, it in pstats.Stats(theirs).stats.items() if key[2] == "work"])
        with omnitrace.profile(): work()
        work()
        print(sys.getprofile())
    """)
    assert run.stdout == "[1]\nNone\n"
    assert python.calls_of("work") == (1 if "another profiler" in run.stderr else 2)
    run = python.traced("import cProfile\ndef work(): pass\ncProfile.run('1'); work()")
    assert python.calls_of("work") == ("another profiler took" not in run.stderr)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("how", ["launcher", "session"])
def test_workers_are_recorded_also_when_terminated(python, method, how):
    if how == "launcher":
        run, folder = python.traced("workers.py", method, flags=["-MR", "script"]), "out"
    else:
        run, folder = python.bare("workers.py", method, "session", output_path=None), "own"
    assert run.stdout == "8555\n-15\n"
    rows = python.rows(folder)
    total = {
        (name, column): sum(int(row[column]) for row in rows.values() if row["name"] == name)
        for name in ("square", "marked", "stuck")
        for column in ("calls", "incomplete")
    }
    assert [total[name, "calls"] for name in ("square", "marked", "stuck")] == [31, 31, 1]
    assert [total[name, "incomplete"] for name in ("square", "stuck")] == [0, 1]
    assert len(list((python.home / folder).glob("wall_clock-*.json"))) >= 2

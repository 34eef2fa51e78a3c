"""Programs that use the whole API of release 1.0 still build, and give what they give with that release."""

import re
import shutil
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from readers import Profile, Trace
from recording import Recording
from sdks import BUILT, PROGRAMS, released, released_source, today
from tools import call

FROZEN = PROGRAMS / "1.0"
# Each program's source, its flags, and one call path that shows it has run.
NATIVE = {
    "direct": ("direct.c", [], "fixed > app::run"),
    "user": ("user.c", [], "from the table > annotated from the table"),
    "constants": ("constants.c", [], "constants"),
    "renamed": ("renamed.c", [], "causal"),
    "renamed-symbols": ("renamed.c", ["-DOWN_DECLARATIONS"], "outer > annotated"),
    "tools": ("tools.c", [], "hooked"),
    "guards": ("guards.cpp", ["-std=c++11"], "main > first > second on its line > throws"),
    "fortran": ("module.f90", ["-std=f2008"], "outer > phase 1"),
}
FEATURES = {
    "all": ["--features=sampling,capi,criterion,tracing"],
    "none": ["--no-default-features"],
    "disabled": ["--no-default-features", "--features=disabled,capi"],
}


def results(run):
    """Everything that a run printed and recorded, apart from times, ids and the machine's gauges."""
    found = {"stdout": run.stdout.splitlines()}

    def as_released(path):
        """Release 1.0 gave every parallel region one name."""
        return re.sub(r"omp parallel in [^>]*[^> ]", "ompt_parallel", path)

    def is_benchmark_sample(file, name):
        """Release 1.0 took no stack samples of a benchmark."""
        return file.parent.name == "criterion" and "sampling" in name

    for file in run.files("**/*.proto"):
        trace = Trace(file)
        for it in trace.slices:
            it.args.pop("source_location_iid", None)
            it.args.pop("runnable_ns", None)
        described = (
            (as_released(it.path), it.category, bool(it.tid), *sorted(it.args.items(), key=str))
            for it in trace.slices
            if not is_benchmark_sample(file, it.category)
        )
        found[file.relative_to(run.folder)] = {
            "slices": Counter(described),
            "flows": {(first.name, last.name) for first, last in trace.flows},
            # A gauge repeats its value as often as it happens to be read.
            "counters": {
                name: list(dict.fromkeys(values))
                for name, values in trace.counters.items()
                if name.startswith("test ")
            },
        }
    for file in (it for it in run.files("**/*wall_clock.json") if not is_benchmark_sample(it, it.name)):
        counts = Profile(file, "wall_clock").counts()
        found[file.relative_to(run.folder)] = {as_released(path): count for path, count in counts.items()}
    return found


def paths(found):
    return {path for file, counts in found.items() if str(file).endswith(".json") for path in counts}


def run_in(folder, *command, **settings):
    folder.mkdir(exist_ok=True)
    return Recording.make(folder, command, use_pid="off", **settings)


@pytest.fixture(scope="module")
def old_binaries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    return {
        name: released().compile(FROZEN / "native" / source, folder / name, *flags)
        for name, (source, flags, _) in NATIVE.items()
    }


@pytest.mark.parametrize("name", NATIVE)
def test_c_cpp_and_fortran_give_the_same_when_rebuilt_and_when_not(name, old_binaries, prefix, tmp_path):
    source, flags, path = NATIVE[name]
    wanted = results(run_in(tmp_path / "released", old_binaries[name]))
    assert path in paths(wanted)

    rebuilt = today(prefix).compile(FROZEN / "native" / source, tmp_path / name, *flags)
    assert results(run_in(tmp_path / "rebuilt", rebuilt)) == wanted

    new_library = {"LD_LIBRARY_PATH": str(prefix / "lib"), "LD_BIND_NOW": "1"}
    assert (
        f"{prefix}/lib/libomnitrace.so.1" in run_in(tmp_path, "ldd", old_binaries[name], **new_library).stdout
    )
    assert results(run_in(tmp_path / "not rebuilt", old_binaries[name], **new_library)) == wanted


def test_the_cpp_macros_still_compile_away(prefix, tmp_path):
    source = FROZEN / "native/guards.cpp"
    old, new = (
        results(run_in(tmp_path, sdk.compile(source, tmp_path / "guards", "-DOMNITRACE_DISABLED", link=())))
        for sdk in (released(), today(prefix))
    )
    assert old == new == {"stdout": ["3 0.5", "0 names were made"]}


@pytest.mark.parametrize("features", FEATURES)
def test_rust_gives_the_same(features, prefix, tmp_path):
    def outcome(sdk, folder):
        sdk.cargo("build", "--package=released-api", *FEATURES[features])
        run = run_in(folder, shutil.copy(BUILT / "debug/released-api", tmp_path))
        if features == "none":
            assert run.files("**/*.proto") == []
            for journal in run.files("**/journal"):
                run_in(folder, sdk.command, "report", journal)
        return results(run)

    wanted = outcome(released(), tmp_path / "released")
    recorded = {"functions::Grid::step > refine", "solve > allocate", "in_its_own_session"}
    recorded |= {"from C > inside C", "handle", "benchmarked"} if features == "all" else set()
    assert paths(wanted) == set() if features == "disabled" else paths(wanted) >= recorded
    found = outcome(today(prefix), tmp_path / "today")
    if features == "all":
        # Release 1.0 gave no life to a span of `tracing` that is entered twice.
        slices = found[Path("built/perfetto-trace.proto")]["slices"]
        (life,) = (it for it in slices if it[:3] == ("handle", "web", False))
        assert slices.pop(life) == 1 and {("id", 3), ("late", 1)} <= set(life)
    assert found == wanted


def words(*files):
    return {word for file in files for word in re.findall(r"\w+", file.read_text())}


def test_the_programs_call_every_symbol_of_the_release(old_binaries):
    listing = call(["nm", "--dynamic", "--format=just-symbols", *old_binaries.values()])
    used = {symbol.split("@")[0] for symbol in listing.split()}
    assert words(released_source() / "packaging/abi.txt") - used == set()


def test_the_programs_use_every_name_in_the_headers_of_the_release():
    declared = set()
    for header in (released_source() / "include").rglob("*.h*"):
        code = re.sub(r"//.*|/\*(?s:.*?)\*/", "", header.read_text())
        # Private names end in an underscore.
        declared |= set(re.findall(r"(?i)\b(?:omnitrace|rocprofsys)_\w*[a-z0-9]\b", code))
    module = (released_source() / "include/omnitrace/omnitrace.f90").read_text()
    declared |= set(re.findall(r"\w+", " ".join(re.findall(r"public ::(.*)", module))))

    constants = re.findall(r"(?:BOTH|AT_LEAST|ENUM)\((\w+)", (FROZEN / "native/constants.c").read_text())
    pasted = {f"{prefix}_{name}" for name in constants for prefix in ("OMNITRACE", "ROCPROFSYS")}
    assert len(declared) > 250 and declared - pasted - words(*(FROZEN / "native").iterdir()) == set()


def test_the_program_uses_every_public_name_and_feature_of_the_released_crate():
    source = released_source()
    public = ["api/call_tree", "api/error", "api/region", "api/session", "api/span", "gauge/mod"]
    public += [f"component/{name}" for name in ("mod", "builtin", "heap", "stopwatch", "tag", "tracker")]
    files = [*source.glob("src/*.rs"), *(source / f"omnitrace-core/src/{name}.rs" for name in public)]
    code = re.sub(r"//.*", "", "".join(file.read_text() for file in files))
    declared = set(re.findall(r"pub (?:const )?(?:fn|struct|enum|trait) (\w+)", code))
    # The built-in components and the tags.
    declared |= set(re.findall(r'\b([A-Z][a-z0-9]\w*) = "', code))
    # These are `pub` in modules that a program cannot name.
    declared -= {
        "main_session",
        "wanted",
        "begin_span",
        "begin_span_as",
        "end_span",
        "begin_flow",
        "end_flow",
    }
    declared -= {"mark_flow", "all", "offer_our_own", "counts"}
    assert len(declared) > 120 and declared - words(*FROZEN.glob("rust/src/*.rs")) == set()

    offered, used = (
        tomllib.loads((it / "Cargo.toml").read_text())["features"] for it in (source, FROZEN / "rust")
    )
    assert all(f"omnitrace/{feature}" in used[feature] for feature in offered)

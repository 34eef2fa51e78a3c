"""Fixtures. `make test` stages the installation that they start from."""

import functools
import platform
import shutil
import subprocess

import pytest

pytest.register_assert_rewrite("otf2_archive", "page_checks", "pythons", "readers", "recording", "tools")

from browser import Viewer, chromium  # noqa: E402
from lanes import LANES, lane  # noqa: E402
from patching import compiled  # noqa: E402, F401
from pythons import Python, environment_of, versions  # noqa: E402
from recorded_waits import Waits  # noqa: E402
from recording import Recording, environment  # noqa: E402
from tools import COMPILERS, ROOT, STRICT, TARGET, call, need, skip  # noqa: E402
from vendor_files import VENDORS  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--lane", choices=LANES, help="only the tests of one lane of tests/lanes.py")


def pytest_collection_modifyitems(config, items):
    items[:] = [it for it in items if config.getoption("lane") in (None, lane(it.path))]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation that was moved after `make install`."""
    base = tmp_path_factory.mktemp("prefix")
    call(["make", "-C", ROOT, "--old-file=stage", "install", f"PREFIX={base}/first"])
    return (base / "first").rename(base / "moved")


@pytest.fixture(scope="session")
def omnitrace(prefix):
    return prefix / "bin/omnitrace"


@pytest.fixture(scope="session")
def build(prefix, tmp_path_factory):
    """Compiles a source file of the project outside the checkout, against the installation."""

    @functools.cache
    def build(source, *flags, link=("-lomnitrace",)):
        folder = tmp_path_factory.mktemp("build")
        source = ROOT / source
        compiler, package = COMPILERS[source.suffix]
        need(compiler, package)
        for file in [source, *source.parent.glob("*.h")]:
            shutil.copy(file, folder)
        module = [prefix / "include/omnitrace/omnitrace.f90"] if source.suffix == ".f90" and link else []
        places = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
        inputs = [*module, source.name, *flags, *places, *link, "-pthread"]
        call([compiler, "-O2", "-g", *STRICT, "-o", source.stem, *inputs], cwd=folder)
        return folder / source.stem

    return build


@pytest.fixture(scope="session")
def mpi_program(prefix, tmp_path_factory):
    """Compiles a program of tests/mpi with one kind of MPI."""

    @functools.cache
    def program(kind, source, *flags):
        compiler, folder = (
            f"{'mpicc' if source.endswith('.c') else 'mpif90'}.{kind}",
            tmp_path_factory.mktemp("mpi"),
        )
        need(compiler, f"lib{kind}-dev")
        ours = [
            f"-I{prefix}/include",
            f"-L{prefix}/lib",
            f"-Wl,-rpath,{prefix}/lib",
            "-Wl,--as-needed",
            "-lomnitrace",
        ]
        call([compiler, "-g", *STRICT, *flags, ROOT / "tests/mpi" / source, *ours, "-pthread"], cwd=folder)
        return folder / "a.out"

    return program


@pytest.fixture(scope="session")
def rust():
    """The folder that holds the Rust programs of tests/rust, and `examples`."""
    call(["cargo", "build", "--locked", "--workspace", "--bins", "--examples"], cwd=ROOT)
    return TARGET / "debug"


@pytest.fixture(scope="session")
def vendors():
    for program in ("micromamba", "apt-get", "c++"):
        need(program, program)
    if platform.machine() != "x86_64":
        skip("needs x86-64, which AMD's libraries are built for")
    call([ROOT / "tests/gpu/vendors", VENDORS])


@pytest.fixture(scope="session")
def git_url(tmp_path_factory):
    """The working tree as a git repository. An equal tree gives an equal commit, which cargo has built."""
    repository = TARGET / "outside/omnitrace.git"
    fixed = {
        f"GIT_{who}_{key}": value
        for who in ("AUTHOR", "COMMITTER")
        for key, value in {"NAME": "test", "EMAIL": "test@localhost", "DATE": "2000-01-01T00:00Z"}.items()
    }
    variables = environment(tmp_path_factory.mktemp("home"), fixed)
    shutil.rmtree(repository, ignore_errors=True)
    call(["git", "init", "--bare", repository], env=variables)
    for command in (["add", "--all"], ["commit", "--message=tree"]):
        call(["git", f"--git-dir={repository}", f"--work-tree={ROOT}", *command], cwd=ROOT, env=variables)
    return f"file://{repository}"


@pytest.fixture(scope="session")
def outside(git_url, tmp_path_factory):
    """A copy of tests/outside that depends on the project by its git URL."""
    folder = shutil.copytree(ROOT / "tests/outside", tmp_path_factory.mktemp("crate") / "outside")
    manifest = folder / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace('path = "../.."', f'git = "{git_url}"'))
    shutil.copy(ROOT / "Cargo.lock", folder)
    return folder


@pytest.fixture
def record(tmp_path):
    """Runs a command to its end. See `environment` for the keyword arguments."""
    return lambda *command, **settings: Recording.make(tmp_path, command, **settings)


@pytest.fixture
def answers(build):
    return build("tests/c/answers.c")


@pytest.fixture
def four_ranks(answers, record):
    """Records four ranks, of which rank 2 is slow."""
    for rank, ms in enumerate([20, 20, 200, 20]):
        record(
            answers, "phases", ms, enabled=1, run_id="job", PMI_RANK=rank, timemory_components="trip_count"
        )


@pytest.fixture
def tool(omnitrace, record):
    """Runs the command `omnitrace`."""
    return lambda *words, **options: record(omnitrace, *words, **options)


@pytest.fixture
def waits(rust):
    return lambda recording: Waits(call([rust / "examples/waits", recording.folder]), recording)


@pytest.fixture(scope="module")
def browser():
    need("chromium", "chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def view(browser):
    """Opens an HTML page, with these keys in its address. It must make no request, and have no error."""
    viewers = []
    yield lambda file, **keys: viewers.append(Viewer(browser, file, **keys)) or viewers[-1]
    for viewer in viewers:
        viewer.page.close()
    assert [fault for viewer in viewers for fault in viewer.faults] == []


@pytest.fixture(scope="session")
def axe():
    """The source of axe-core."""
    need("npm", "npm")
    call(["make", "-C", ROOT, "target/page-tools/ready"])
    return (TARGET / "page-tools/node_modules/axe-core/axe.min.js").read_text()


@pytest.fixture
def start(tmp_path):
    """Starts a command, and returns its process once it has printed a line."""
    started = []

    def start(*command, **settings):
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=tmp_path,
            env=environment(tmp_path, settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        process.first_line = process.stdout.readline()
        assert process.first_line, process.stderr.read()
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(params=versions())
def python(request, tmp_path_factory, tmp_path):
    """A fresh environment that has the wheel."""
    return Python(environment_of(request.param, tmp_path_factory.getbasetemp()), tmp_path)

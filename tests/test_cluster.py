"""What a parallel job says and leaves, on one host, on several and under Slurm."""

import json
import os
import pty
import re
import subprocess

import pytest
from launchers import mpirun
from otf2_archive import Archive, need_otf2
from recording import environment
from tools import ROOT, in_namespace, need, skip

CLUSTER = ROOT / "tests/cluster"
STANDARD = ["metadata-%d.json", "perfetto-trace-%d.proto", "wall_clock-%d.json", "wall_clock-%d.txt"]


@pytest.fixture
def tasks(record):
    """Runs a command once for each rank, all at once, with the variables of a step of Slurm's."""

    def tasks(ranks, command, size=8, **settings):
        script = f"for rank in {' '.join(map(str, ranks))}; do SLURM_PROCID=$rank {command} & done; wait"
        return record(
            "sh", "-c", script, **{"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_NTASKS": size} | settings
        )

    return tasks


@pytest.fixture
def contract(build):
    return build("tests/c/contract.c")


def summaries(run):
    return re.findall(r"^omnitrace: \S+ \(rank (\d+), pid", run.stderr, re.M)


def names(run, pattern="*"):
    return {file.name for file in run.files(pattern)}


def test_rank_0_speaks_for_a_real_job(mpi_program, omnitrace, record, tmp_path):
    ring = mpi_program("openmpi", "ring.c")
    run = record(*mpirun("openmpi", 4), omnitrace, "run", "--", ring)
    assert summaries(run) == ["0"] and run.stderr.count("omnitrace:") == 2
    assert run.stderr.endswith(f"omnitrace report {tmp_path}/out\n")
    assert names(run) >= {name % rank for name in STANDARD for rank in range(4)} and not names(run, ".*")


@pytest.mark.parametrize("launcher", ["", "run"])
def test_a_shared_note_is_given_once_in_each_job(launcher, contract, omnitrace, tasks):
    command = f"{omnitrace} run -- " * bool(launcher) + f"{contract} outer_pop"
    for step in (0, 1):
        run = tasks(
            range(8),
            command,
            enabled=1,
            critical_trace=1,
            SLURM_STEP_ID=step,
            output_path=f"out/{step}/%rank%",
        )
        assert (
            run.stderr.count("have no effect") == run.stderr.count("pops ignored") == len(summaries(run)) == 1
        )


def test_the_note_of_one_rank_is_not_lost(contract, omnitrace, tasks):
    run = tasks(
        range(4), f"{omnitrace} run -- {contract} $([ $rank = 2 ] && echo outer_pop || echo annotations)"
    )
    assert re.search(r"pops ignored.* \(first seen in rank 2\)", run.stderr)


def test_another_rank_stands_in_for_rank_0_and_all_speak_if_asked(contract, tasks):
    assert summaries(tasks([3, 5], f"{contract} outer_pop", enabled=1)) in (["3"], ["5"])
    loud = tasks([0, 1, 2], f"{contract} outer_pop", enabled=1, verbose=1, SLURM_STEP_ID=1)
    assert sorted(summaries(loud)) == ["0", "1", "2"] and loud.stderr.count("pops ignored") == 3


def test_a_fault_that_stops_every_rank_is_named_once(omnitrace, record):
    for words, cause in [
        (["--trace-fill-policy=no", "--", "true"], "not valid"),
        (["--", "./none"], "cannot run"),
    ]:
        run = record(*mpirun("mpich", 4), omnitrace, "run", *words, status=None)
        assert run.status != 0 and run.stderr.count(cause) == 1


def test_every_rank_speaks_if_the_folder_cannot_be_written(contract, tasks):
    run = tasks(range(3), f"{contract} outer_pop", enabled=1, output_path="/dev/null/out")
    assert run.stderr.count("cannot record into") == 3


def test_journal_only_leaves_the_journals_and_report_makes_the_usual_files(
    contract, omnitrace, tasks, tool, tmp_path
):
    usual = tasks(range(6), f"{omnitrace} run -- {contract} annotations", output_path=tmp_path / "usual")
    run = tasks([0], f"{omnitrace} run --journal-only -- {contract} annotations")
    assert run.stderr == f"omnitrace: for the trace and the profile, run: omnitrace report {tmp_path}/out\n"
    assert tasks(range(1, 6), f"{contract} annotations", enabled=1, journal_only=1).stderr == ""
    assert names(run) == {f"journal-{rank}" for rank in range(6)}
    assert names(run, "*/*") == {"header", "lock", "segment-000000"}
    assert "(6 processes)" in tool("report", "out").stdout
    assert names(run) == names(usual, "[!.]*") and run.calls() == usual.calls()
    assert run.trace("perfetto-trace-5.proto").counts() == usual.trace("perfetto-trace-5.proto").counts()


def test_killed_ranks_bring_their_rings_into_their_journals(build, omnitrace, record, tool, tmp_path):
    # The rings are kept off a file system such as this one, and the temporary folder goes with the job.
    program, job = build("tests/c/contract.c"), "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_NTASKS=3"
    task = f"{omnitrace} run --journal-only -- {program} open_at_crash"
    ranks = f"for rank in 0 1 2; do {job} SLURM_PROCID=$rank {task}; done"
    shared = in_namespace("mkdir out local && mount -t ramfs none out && mount -t tmpfs none local")
    run = record(*shared, "sh", "-c", f"{ranks}; cp -r out kept", tmpdir=tmp_path / "local")
    assert run.stderr.count("ended without finishing") == run.stderr.count("omnitrace report") == 1
    assert {it.name for it in tmp_path.glob("kept/[!.]*")} == {"journal-0", "journal-1", "journal-2"}
    report = tool("report", "kept").stdout
    assert "rank 0 and 2 more: the process ended without finishing" in report and "may lack" not in report


def test_a_wrapper_is_no_rank_without_reports_either(build, omnitrace, record):
    computes = build("tests/c/computes.c", link=())
    wrapper = f"{computes} 20; {computes} 400; true"
    run = record(
        omnitrace, "run", "--sample", "--journal-only", "--", "sh", "-c", wrapper, PALS_APID=1, PALS_RANKID=3
    )
    assert (
        "journal-3" in names(run)
        and names(run, "[!.]*") == names(run, "journal-*")
        and not names(run, "*-3-*")
    )


def test_report_shows_a_bar_on_a_terminal(contract, omnitrace, tasks, tmp_path):
    tasks(range(4), f"{contract} annotations", enabled=1, journal_only=1)
    screen, terminal = pty.openpty()
    variables = environment(tmp_path, {"TERM": "xterm"})
    subprocess.run(
        [omnitrace, "report", tmp_path], stdout=subprocess.DEVNULL, stderr=terminal, env=variables, check=True
    )
    assert re.search(rb"journal \d of 4 \[[=> ]{30}\]", os.read(screen, 1 << 16))


def expect_ring(tool, run, ranks, where=""):
    """The folder has one run, of the program ring.c."""
    assert run.stdout == f"{sum(range(ranks))}\n" and summaries(run) == ["0"]
    report = tool("report", "out")
    assert f"({ranks} processes{where})" in report.stdout and "older run" not in report.stdout
    assert re.search(rf" {5 * ranks} .* MPI_Sendrecv\n", report.stdout)
    assert json.loads(tool("explain", "out", "-f", "json").stdout)["findings"][0]["rank"] == ranks - 1


def test_a_job_on_four_hosts_gives_one_report(mpi_program, omnitrace, record, tool, tmp_path):
    need_otf2()
    need("ip", "iproute2")
    if subprocess.run(
        [CLUSTER / "hosts", CLUSTER / "login", "node1", "true"], capture_output=True
    ).returncode:
        skip("needs user, network and time namespaces, with a bridge")
    launcher = f"""mpirun.openmpi --allow-run-as-root --bind-to none --host node1:2,node2:1,node3:1,node4:1
        --leave-session-attached --mca plm_rsh_no_tree_spawn 1 --mca pml ob1 --mca btl self,vader,tcp
        --mca mpi_yield_when_idle 1 --mca plm_rsh_agent {CLUSTER}/login""".split()
    ring = mpi_program("openmpi", "ring.c")
    run = record(CLUSTER / "hosts", *launcher, omnitrace, "run", "--", ring, critical_trace=1, time_output=1)
    assert run.stderr.count("have no effect") == 1
    expect_ring(tool, run, 5, " on 4 hosts")
    about = [json.loads(it.read_text())["omnitrace"]["metadata"]["info"] for it in run.files("*/metadata-*")]
    assert len({it["BOOT"] for it in about}) == len({it["START_MONOTONIC_NS"] // 10**12 for it in about}) == 4
    tool("report", "out", "-o", "job.otf2")
    archive = Archive(tmp_path / "job.otf2")
    assert archive.messages() == [(rank, (rank + 1) % 5, 0, 4) for rank in range(5) for _ in range(5)]
    hosts = {it["process"]: it["host"] for it in archive.locations}
    assert hosts == {f"MPI Rank {rank}": f"node{max(rank, 1)}" for rank in range(5)}


@pytest.mark.stress
@pytest.mark.parametrize(("kind", "plugin"), [("openmpi", "pmix"), ("mpich", "pmi2")])
def test_a_step_of_a_real_slurm_gives_one_report(kind, plugin, mpi_program, omnitrace, record, tool):
    for program, package in {
        "srun": "slurm-client",
        "slurmd": "slurmd",
        "slurmctld": "slurmctld",
        "munge": "munge",
    }.items():
        need(program, package)
    if os.geteuid():
        skip("Slurm's daemons need root")
    local = {"UCX_TLS": "self,sm", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}
    step = ["srun", f"--mpi={plugin}", "-n", 4, omnitrace, "run", "--", mpi_program(kind, "ring.c")]
    expect_ring(tool, record(CLUSTER / "slurm", *step, **local), 4)

"""Which processes make one run, and which of them are its ranks.

MPICH and Open MPI are real. The other launchers are the variables that they set.
"""

import json
import os
import sys

import pytest
from launchers import MPIRUN, mpirun
from recording import environment
from tools import ROOT, call, need

STEP = {"SLURM_JOB_ID": 70, "SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "SLURM_NTASKS": 1}
# What Slurm's plugins add.
STEP |= {"PMIX_NAMESPACE": "slurm.pmix.70.0", "PMIX_RANK": 0, "PMI_RANK": 0, "PALS_APID": "70.0"}
SHELL = STEP | {"SLURM_PTY_PORT": 40000}
LAUNCHERS = {
    "Intel MPI": "I_MPI_HYDRA_UUID=$job PMI_RANK=$rank PMI_SIZE=2",
    "Flux": "FLUX_JOB_ID=ƒ$job FLUX_TASK_RANK=$rank FLUX_JOB_SIZE=2",
    "PALS": "PALS_APID=$job PALS_RANKID=$rank",
    "Open MPI 5": "PMIX_NAMESPACE=prterun@$job PMIX_RANK=$rank OMPI_COMM_WORLD_RANK=$rank",
    "srun": "SLURM_JOB_ID=70 SLURM_STEP_ID=$job SLURM_PROCID=$rank SLURM_NTASKS=2",
}


@pytest.fixture
def program(build):
    return f"{build('tests/c/contract.c')} outer_pop"


@pytest.fixture
def runs(tmp_path):
    """The ranks of each run in the output folder."""

    def runs():
        found = {}
        for file in tmp_path.glob("out/metadata-*.json"):
            info = json.loads(file.read_text())["omnitrace"]["metadata"]["info"]
            found.setdefault(info["RUN"], []).append(info["RANK"])
        return [sorted(ranks, key=str) for ranks in found.values()]

    return runs


@pytest.mark.parametrize("around", [{}, STEP, SHELL], ids=["alone", "in a step", "in srun --pty"])
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_two_jobs_are_two_runs_of_two_ranks(launcher, around, program, omnitrace, record, runs):
    # The first job goes through `omnitrace run`, and the second through a wrapper.
    ranks = f"for rank in 0 1; do {LAUNCHERS[launcher]} %s; done"
    script = f"job=1; {ranks % f'{omnitrace} run -- {program}'}; job=2; {ranks % f'timeout 60 {program}'}"
    record("setsid", "--wait", "sh", "-c", script, enabled=1, **around)
    assert runs() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("kind", MPIRUN)
def test_real_jobs_in_one_interactive_step_stay_apart(kind, program, omnitrace, record, runs):
    # Told of a Slurm job, Open MPI would ask Slurm for its hosts.
    local = {"OMPI_MCA_plm": "rsh", "OMPI_MCA_ras": "^slurm", "HYDRA_RMK": "user"}
    for _ in range(2):
        record(*mpirun(kind, 2), "sh", "-c", f"{omnitrace} run -- {program}; true", **SHELL, **local)
    assert runs() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("tasks", [1, 4])
def test_commands_typed_in_srun_pty_are_runs_of_their_own(tasks, program, omnitrace, runs, tmp_path):
    typed = (
        f"export SLURM_TASK_PID=$$; {program}; {omnitrace} run -- {program}; setsid --wait {program}; exit"
    )
    in_terminal = "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]))"
    variables = environment(tmp_path, SHELL | {"SLURM_NTASKS": tasks, "enabled": 1})
    call(
        [sys.executable, "-c", in_terminal, "bash", "--norc", "-i", "-c", typed],
        env=variables,
        input="",
        timeout=90,
    )
    assert runs() == [[None]] * 3


@pytest.mark.parametrize("kind", MPIRUN)
@pytest.mark.parametrize("place", ["inside", "outside"])
def test_a_wrapper_script_is_no_rank(kind, place, build, omnitrace, record, runs, tmp_path):
    need(f"mpicc.{kind}", f"lib{kind}-dev")
    call([f"mpicc.{kind}", ROOT / "tests/c/ranks.c", "-o", tmp_path / "ranks"])
    busy = "n=0; while [ $n -lt 50000 ]; do n=$((n + 1)); done"
    (tmp_path / "wrapper").write_text(
        f"#!/bin/sh\n{busy}\n{build('tests/c/computes.c', link=())} 50\nenv ./ranks\n"
    )
    os.chmod(tmp_path / "wrapper", 0o755)
    run = [omnitrace, "run", "--sample", "--"]
    recording = record(*(mpirun(kind, 2) + run if place == "inside" else run + mpirun(kind, 2)), "./wrapper")
    (ranks,) = runs()
    assert [rank for rank in ranks if rank is not None] == [0, 1] and ranks.count(None) >= 4
    assert [recording.calls(f"wall_clock-{rank}.json")["MPI_Allreduce"] for rank in (0, 1)] == [1, 1]
    assert recording.files("*-[01]-*") == [] and len(recording.files("journal-*")) == len(ranks)


def test_without_regions_the_rank_is_the_process_that_has_computed(build, omnitrace, record, runs):
    computes = build("tests/c/computes.c", link=())
    wrapper = f"import subprocess; [subprocess.run(['{computes}', ms]) for ms in ('50', '1000', '50')]"
    run = record(
        omnitrace, "run", "--sample", "--", sys.executable, "-c", wrapper, PALS_APID=1, PALS_RANKID=3
    )
    (ranks,) = runs()
    assert ranks[0] == 3 and set(ranks[1:]) == {None} and run.files("*-3-*") == []
    assert sum(run.profile("sampling_cpu_clock", suffix="-3").total("sum").values()) > 0.7


def test_a_shell_leaves_the_rank_to_its_program_without_omnitrace_run(prefix, program, record):
    preload = f"{prefix}/lib/libomnitrace-preload.so:{prefix}/lib/libomnitrace.so.1"
    run = record(
        "sh", "-c", f"env {program}; true", enabled=1, use_sampling=1, PMI_RANK=3, LD_PRELOAD=preload
    )
    assert run.calls("wall_clock-3.json")["outer"] == 1 and run.files("*-3-*") == []

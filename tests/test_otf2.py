"""The OTF2 export, read by `otf2-print` and Python's `otf2`."""

import csv
import shutil
from collections import Counter

import pytest
from lammps_runs import uneven_drop
from launchers import mpirun
from otf2_archive import Archive, need_otf2, printed
from readers import Trace
from tools import ROOT, call, in_namespace

NO_ROOT = 2**32 - 1


@pytest.fixture
def export(tool, tmp_path):
    need_otf2()

    def export(*flags, folder="out"):
        done = tool("report", folder, "-o", "exp/traces.otf2", *flags)
        archive = Archive(tmp_path / "exp/traces.otf2")
        archive.said = done.stderr
        return archive

    return export


@pytest.fixture
def calls(tool):
    def calls(folder="out"):
        rows = csv.DictReader(tool("report", folder, "--flat", "-f", "csv").stdout.splitlines())
        return {row["name"]: int(row["calls"]) for row in rows}

    return calls


@pytest.fixture
def job(mpi_program, omnitrace, record):
    def job(source, ranks):
        record(
            *mpirun("openmpi", ranks),
            omnitrace,
            "run",
            "--journal-only",
            "--",
            mpi_program("openmpi", source),
        )

    return job


def test_every_kind_of_message_is_a_record_and_every_request_ends(job, export, calls):
    job("messages.c", 2)
    archive = export()
    assert archive.counts() == calls() and archive.said == ""
    tags = [1, 2, 3, 5, 6, 7, 7, 8, 9, 10, 11]
    assert archive.messages() == [(0, 1, tag, 4 * tag) for tag in tags] + [(1, 0, 12, 48)]
    for rank, begins, ends in [
        (0, ["MpiIsend"], ["MpiIsendComplete"]),
        (1, ["MpiIrecvRequest"], ["MpiIrecv", "MpiRequestCancelled"]),
    ]:
        begun, ended = (
            [it["request_id"] for it in archive.of(*kinds, rank=rank)] for kinds in (begins, ends)
        )
        assert begun == sorted(set(ended)) and len(begun) == len(ended) > 3
    assert [it["call"] for it in archive.of("MpiRequestCancelled")] == ["MPI_Wait"]
    assert archive.regions["MPI_Send"] == ["Paradigm.MPI", "RegionRole.POINT2POINT"]


def test_collectives_have_their_operation_root_and_sizes(job, export):
    job("collectives.c", 2)
    archive = export()

    def rows(kind, rank):
        figures = ("root", "size_sent", "size_received")
        found = {
            it["collective_op"].split(".")[1]: tuple(it[key] for key in figures)
            for it in archive.of(kind, rank=rank)
        }
        return {name: row for name, row in found.items() if "HANDLE" not in name}

    everywhere = {
        "ALLREDUCE": (12, 12),
        "SCAN": (12, 12),
        "EXSCAN": (12, 12),
        "ALLGATHER": (12, 24),
        "ALLTOALL": (24, 24),
        "REDUCE_SCATTER_BLOCK": (24, 12),
    }
    rooted = [
        {"BCAST": (0, 12), "REDUCE": (12, 0), "GATHER": (12, 0), "SCATTER": (0, 12)},
        {"BCAST": (12, 0), "REDUCE": (12, 12), "GATHER": (12, 24), "SCATTER": (24, 12)},
    ]
    for rank in (0, 1):
        blocking = rows("MpiCollectiveEnd", rank)
        expected = {name: (NO_ROOT, *it) for name, it in everywhere.items()}
        expected |= {name: (1, *it) for name, it in rooted[rank].items()}
        assert len(blocking) == 16 and blocking.items() >= expected.items()
        assert rows("NonBlockingCollectiveComplete", rank) == blocking
    ends = archive.of("MpiCollectiveEnd")
    assert all(
        it["call"].upper() == it["collective_op"].replace("CollectiveOp.", "MPI_")
        for it in ends
        if it["size_sent"]
    )
    assert {it["communicator"] for it in ends} == {"MPI_COMM_WORLD"}
    assert len(archive.of("MpiCollectiveBegin")) == len(ends)
    # MPI_Init starts threads, and its record still comes before them.
    assert [it["kind"] for it in archive.of("Enter", "MpiCollectiveBegin", rank=0)][:2] == [
        "Enter",
        "MpiCollectiveBegin",
    ]
    # Each rank: 16 persistent operations made and started twice, and 5 on neighbours with two forms more.
    assert f"and persistent ones: {2 * (16 * 3 + 5 * 5)}\n" in archive.said


def test_peers_are_right_on_every_kind_of_communicator(job, export):
    job("communicators.c", 4)
    archive = export()
    messages = archive.messages()
    assert len(messages) == archive.counts()["MPI_Sendrecv"] and all(
        sender == tag for sender, _, tag, _ in messages
    )
    barriers = [it for it in archive.of("MpiCollectiveEnd") if it["call"] == "MPI_Barrier"]
    entered = Counter(it["communicator"] for it in barriers)
    assert all(entered[it["communicator"]] == len(it["members"]) for it in barriers)
    assert {len(it["members"]) for it in barriers} == {1, 2, 3, 4}
    # Across an intercommunicator the root is not known.
    assert not [it for it in archive.of("MpiCollectiveEnd") if it["call"] == "MPI_Bcast"]


def test_lammps_has_the_regions_of_its_profile_and_a_part_keeps_the_ranks(omnitrace, record, export, calls):
    lammps = uneven_drop(20)
    record(*mpirun("openmpi", 2), omnitrace, "run", "--", *lammps)
    archive, expected = export(), calls()
    assert archive.counts() == expected
    assert len(archive.messages()) == expected["MPI_Send"] + expected["MPI_Sendrecv"] > 100
    part = export("--rank", 1)
    assert {it["process"] for it in part.locations} == {"MPI Rank 0 (left out)", "MPI Rank 1"}
    assert part.of("MpiSend") and {it["receiver"] for it in part.of("MpiSend")} == {0}
    assert set(export("--name", "Allreduce").counts()) == {"MPI_Allreduce"}


def test_kernels_are_on_streams_of_a_device(export, calls, tool, tmp_path):
    shutil.copytree(ROOT / "tests/gpu/captured/transpose", tmp_path / "out/journal-1")
    archive = export()
    streams = {it["name"] for it in archive.locations if "STREAM" in it["kind"] or "GPU" in it["kind"]}
    on_device = Counter(it["region"] for it in archive.of("Enter") if it["location"] in streams)
    assert archive.counts() - on_device == calls()
    tool("report", "out", "-o", "all.proto")
    slices = Counter(it.name for it in Trace(tmp_path / "all.proto").slices if it.dur)
    assert archive.counts() == slices and on_device.total() > 40


def test_fields_marks_and_gauges_come_along(build, record, export, tmp_path):
    record(build("tests/c/contract.c"), "annotations", enabled=1)
    archive = export()
    fields = {key: value for it in archive.of("Enter", "Leave") for key, value in it["attributes"].items()}
    assert (fields["string"], fields["pointer"]) == ("text", 0x1000) and isinstance(fields["f64"], float)
    assert '"point"' in call(["otf2-marker", tmp_path / "exp/traces.otf2"])
    assert any("Memory" in it["metric"] and it["values"] > 1e5 for it in archive.of("Metric"))


def test_more_events_than_a_chunk_holds_are_all_there(answers, record, tool, tmp_path):
    need_otf2()
    record(answers, "floods", 1, enabled=1, journal_only=1)
    tool("report", "out", "--format", "otf2", "-o", "exp")
    assert printed(tmp_path / "exp/traces.otf2").count('Region: "tiny"') == 2 * 200_000


def test_trouble_is_named_and_destroys_nothing(answers, omnitrace, record, tool, tmp_path):
    need_otf2()
    record(answers, "floods", 1, enabled=1, journal_only=1)
    before = sorted(tmp_path.rglob("*"))
    for flags, settings, cause in [
        (["-f", "otf2"], {}, "name it with -o"),
        (["-o", "out.otf2"], {}, "needs the name out, which something else has"),
        (["-o", "a.otf2", "--flat"], {}, "views of the merged tree"),
        (
            ["-o", "a.otf2"],
            {"otf2_library": "/none.so"},
            "needs libotf2 3.0 or later: OMNITRACE_OTF2_LIBRARY",
        ),
        (["-o", "a.otf2"], {"otf2_library": "libm.so.6"}, "libm.so.6 has no function OTF2_"),
    ]:
        assert cause in tool("report", "out", *flags, status=2, **settings).stderr
    assert sorted(tmp_path.rglob("*")) == before
    small = in_namespace("mkdir small && mount -t tmpfs -o size=1m none small")
    full = record(*small, "sh", "-c", f"{omnitrace} report out -o small/a.otf2; echo $?; ls -A small")
    assert full.stdout == "2\n" and "cannot write small/a.otf2: No space left" in full.stderr

"""What MPI's calls leave in the journal, on Open MPI and MPICH. The programs are in tests/mpi."""

import sys
from collections import Counter
from pathlib import Path

import pytest
from launchers import MPIRUN, mpirun
from mpi_facts import Job
from readers import Trace
from tools import ROOT, TARGET, call

each_mpi = pytest.mark.parametrize("kind", MPIRUN)
# Open MPI 4 has no calls with large counts.
each_form = pytest.mark.parametrize(
    ("kind", "flags"), [("openmpi", []), ("mpich", []), ("mpich", ["-DLARGE"])]
)


@pytest.fixture(scope="module")
def read():
    """The job in a recording. A journal's name ends in its rank."""
    call(["cargo", "build", "--locked", "--workspace", "--example=facts"], cwd=ROOT)
    printer = TARGET / "debug/examples/facts"
    return lambda recording: Job([call([printer, it]) for it in recording.files("journal-?")])


@pytest.fixture
def program(mpi_program):
    return mpi_program


@pytest.fixture
def launch(omnitrace, record):
    def launch(kind, ranks, *command, **settings):
        return record(*mpirun(kind, ranks), omnitrace, "run", "--", *command, **settings)

    return launch


@pytest.fixture
def scenario(launch, program, read):
    return lambda kind, name, ranks=2: read(launch(kind, ranks, program(kind, "scenarios.c"), name))


def listed(text):
    return [line.strip() for line in text.strip().splitlines()]


@each_form
def test_messages_have_their_real_peer_tag_and_size(kind, flags, launch, program, read):
    job = read(launch(kind, 2, program(kind, "messages.c", *flags)))
    assert job.lines(0) == listed("""
        Comm_split; Collective A of 2 no. 1 Loose 0B
        Send bytes=4; Sent B peer 1 tag 1 4B
        Ssend bytes=8; Sent B peer 1 tag 2 8B synchronous
        Bsend bytes=12; Sent B peer 1 tag 3 12B unawaited
        Send bytes=16; Blocks Message
        Issend bytes=20; Sent B peer 1 tag 5 20B synchronous #1
        Ibsend bytes=24; Sent B peer 1 tag 6 24B unawaited
        Waitall; Completed #1
        Ssend_init bytes=28
        Start; Sent B peer 1 tag 7 28B synchronous #2
        Wait; Completed #2
        Start; Sent B peer 1 tag 7 28B synchronous #3
        Wait; Completed #3
        Request_free
        Send bytes=32; Sent B peer 1 tag 8 32B
        Issend bytes=36; Sent B peer 1 tag 9 36B synchronous #4
        Request_free; Completed #4
        Send bytes=40; Sent B peer 1 tag 10 40B
        Sendrecv bytes=44; Sent B peer 1 tag 11 44B; Received B peer 1 tag 12 48B
    """)
    assert job.lines(1) == listed("""
        Comm_split; Collective A of 2 no. 1 Loose 0B
        Recv bytes=400; Received B peer 0 tag 1 4B
        Probe; Probed B peer 0 tag 2 8B
        Recv bytes=400; Received B peer 0 tag 2 8B
        Mprobe; Probed B peer 0 tag 3 12B; ReceivePosted B peer 0 tag 3 #1
        Mrecv bytes=400; Received B peer 0 tag 3 12B #1
        Recv bytes=400; Blocks Message
        Irecv bytes=400; ReceivePosted B peer any tag any #2
        Waitany; Received B peer 0 tag 5 20B #2
        Irecv bytes=200; ReceivePosted B peer 0 tag 99 #3
        Irecv bytes=200; ReceivePosted B peer 0 tag 6 #4
        Waitsome; Received B peer 0 tag 6 24B #4
        Cancel
        Wait; Completed #3
        Recv_init bytes=400
        Startall; ReceivePosted B peer 0 tag 7 #5
        Waitall; Received B peer 0 tag 7 28B #5
        Startall; ReceivePosted B peer 0 tag 7 #6
        Waitall; Received B peer 0 tag 7 28B #6
        Request_free
        Mprobe; Probed B peer 0 tag 8 32B; ReceivePosted B peer 0 tag 8 #7
        Imrecv bytes=400
        Wait; Received B peer 0 tag 8 32B #7
        Recv bytes=400; Received B peer 0 tag 9 36B
        Recv bytes=400; Received B peer 0 tag 10 40B
        Sendrecv_replace bytes=48; Sent B peer 0 tag 12 48B; Received B peer 0 tag 11 44B
    """)
    assert job.ranks[0][2].name == ("Send_c" if flags else "Send")
    assert job.matched_collectives() == 3


# The pattern; then for each rank the argument `bytes`, and what it gave or else took. Rank 1 is the root.
COLLECTIVES = {
    "bcast": ("FromRoot", (12, 12), (12, 12)),
    "reduce": ("ToRoot", (12, 12), (12, 12)),
    "allreduce": ("All", (12, 12), (12, 12)),
    "reduce_scatter_block": ("All", (12, 24), (12, 24)),
    "reduce_scatter": ("Loose", (28, 28), (28, 28)),
    "scan": ("Loose", (12, 12), (12, 12)),
    "exscan": ("Loose", (12, 12), (12, 12)),
    "gather": ("ToRoot", (12, 12), (12, 12)),
    "gatherv": ("Loose", (8, 8), (20, 20)),
    "allgather": ("All", (12, 12), (12, 12)),
    "allgatherv": ("Loose", (8, 8), (20, 20)),
    "scatter": ("FromRoot", (12, 12), (12, 24)),
    "scatterv": ("Loose", (8, 8), (20, 28)),
    "alltoall": ("All", (12, 24), (12, 24)),
    "alltoallv": ("Loose", (16, 28), (40, 28)),
    "alltoallw": ("Loose", (4, 12), (20, 12)),
    "neighbor_allgather": ("Loose", (12, 12), (12, 12)),
    "neighbor_allgatherv": ("Loose", (8, 8), (20, 20)),
    "neighbor_alltoall": ("Loose", (12, 12), (12, 12)),
    "neighbor_alltoallv": ("Loose", (8, 8), (20, 20)),
    "neighbor_alltoallw": ("Loose", (2, 2), (10, 10)),
}


@each_form
def test_each_collective_operation_in_each_form(kind, flags, launch, program, read):
    job = read(launch(kind, 2, program(kind, "collectives.c", *flags)))
    for rank, calls in enumerate(job.ranks):
        found = [
            (it.name.lower().removesuffix("_c"), it.arguments.get("bytes"), fact.pattern, fact.bytes)
            for it in calls[1:-1]
            for fact in it.facts
            if fact.kind == "Collective" and not it.name.startswith("Dist_graph")
        ]
        expected = []
        for name, (pattern, *sizes) in COLLECTIVES.items():
            share, given = sizes[rank]
            expected += [(name, share, pattern, given), (f"i{name}", share, pattern, given)]
            expected += [(f"{name}_init", share, "Loose", 0), *[("start", None, pattern, given)] * 2]
        assert found == expected
    assert {it.root for *_, it in job.facts("Collective") if "Root" in it.pattern} == {1}
    assert job.matched_collectives() == 5 * len(COLLECTIVES) + 3 and not job.open_requests()


@each_mpi
def test_the_members_of_each_communicator_agree_on_an_id_that_no_other_has(kind, launch, program, read):
    job = read(launch(kind, 4, program(kind, "communicators.c")))
    members = {}
    for rank, _, it in job.facts("Received"):
        assert it.peer == it.tag
        members.setdefault(it.communicator, []).append(rank)
    assert Counter("".join(map(str, it)) for it in members.values()) == {
        **dict.fromkeys("0123", 1),
        "0123": 8,
        "013": 1,
        "023": 3,
        "02": 2,
        "13": 2,
    }
    assert job.matched_messages() == 56 and job.matched_collectives() == 41


@each_mpi
@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "MODERN"])
def test_fortran(kind, binding, launch, program, read):
    job = read(launch(kind, 2, program(kind, "bindings.F90", f"-D{binding}", "-Wno-unused-parameter")))
    for rank in (0, 1):
        assert job.lines(rank) == listed(f"""
            Comm_split; Collective A of 2 no. 1 Loose 0B
            Irecv bytes=40; ReceivePosted B peer any tag any #1
            Issend bytes=12; Sent B peer {1 - rank} tag 7 12B synchronous #2
            Waitall; Received B peer {1 - rank} tag 7 12B #1; Completed #2
            Allgather bytes=8; Collective B of 2 no. 0 All 8B
            Bcast bytes=40; Collective B of 2 no. 1 FromRoot 1 40B
            File_open; Collective B of 2 no. 2 Loose 0B
            File_write_all bytes=20; Collective C of 2 no. 0 Loose 20B
            File_close; Collective C of 2 no. 1 Loose 0B
        """)


@each_mpi
def test_mpi4py(kind, launch, read, tool, tmp_path):
    recording = launch(kind, 2, sys.executable, ROOT / "tests/mpi/objects.py", **mpi4py_on(kind, tmp_path))
    job = read(recording)
    assert recording.stdout == "12.0\n" and not job.open_requests()
    assert job.matched_messages() >= 24 and job.matched_collectives() >= 7
    assert Counter(it.tag for *_, it in job.facts("Received") if it.tag) == dict.fromkeys(range(1, 12), 2)
    assert_arrows(job, tool, tmp_path)


def assert_arrows(job, tool, folder):
    """Every message is matched, and Perfetto draws it from its send to the end of its receive."""
    assert tool("report", "out", "-o", "all.proto").stderr == ""
    flows = Trace(folder / "all.proto").flows
    drawn = [(start.ts, end.ts) for start, end in flows if end.name == "received"]
    assert sorted(ns for ns, _ in drawn) == sorted(call.begin_ns for _, call, _ in job.facts("Sent"))
    assert sorted(ns for _, ns in drawn) == sorted(call.end_ns for _, call, _ in job.facts("Received"))
    assert all(sent < received for sent, received in drawn)


@each_mpi
def test_the_library_s_own_locks_and_threads_have_no_waits(kind, launch, program):
    calls = launch(kind, 2, program(kind, "messages.c")).calls()
    assert {it for it in calls if not it.startswith("MPI_")} <= {"pthread_create", "pthread_join"}


@each_mpi
@pytest.mark.parametrize(("source", "ranks"), [("messages.c", 2), ("communicators.c", 4)])
def test_each_message_is_an_arrow(kind, source, ranks, launch, program, read, tool, tmp_path):
    assert_arrows(read(launch(kind, ranks, program(kind, source))), tool, tmp_path)


def mpi4py_on(kind, folder):
    """Its wheel knows MPICH's library by another name than Debian gives it."""
    (library,) = Path("/usr/lib").glob("*/libmpich.so.12")
    (folder / "libmpi.so.12").symlink_to(library)
    return {"MPI4PY_MPIABI": kind, "LD_LIBRARY_PATH": folder}


@each_mpi
def test_windows(kind, scenario):
    assert scenario(kind, "windows").lines(0) == listed("""
        Win_allocate; Collective A of 2 no. 1 Loose 0B
        Win_fence; Collective B of 2 no. 0 Loose 0B
        Put bytes=12 target=1
        Win_fence; Collective B of 2 no. 1 Loose 0B
        Win_lock target=1; Blocks Message B
        Get bytes=20 target=1
        Fetch_and_op bytes=4 target=1
        Win_unlock target=1; Blocks Message B
        Win_free; Collective B of 2 no. 2 Loose 0B
    """)


@each_mpi
def test_files_show_their_real_bytes_and_none_of_the_library_s_own_calls(kind, scenario):
    job = scenario(kind, "files")
    assert (
        job.lines(0)
        == job.lines(1)
        == listed("""
        File_open; Collective A of 2 no. 1 Loose 0B
        File_write_at_all bytes=12; Collective B of 2 no. 0 Loose 12B
        File_iwrite_at bytes=8
        Wait; Blocks Message
        File_close; Collective B of 2 no. 1 Loose 0B
        Barrier; Collective A of 2 no. 2 All 0B
        File_open; Collective A of 2 no. 3 Loose 0B
        File_read bytes=40
        File_close; Collective C of 2 no. 0 Loose 0B
    """)
    )


@each_mpi
def test_a_loop_of_polls_is_counted_and_leaves_few_regions(kind, launch, program, read):
    recording = launch(kind, 2, program(kind, "scenarios.c"), "polls")
    job = read(recording)
    failures, recorded = int(recording.stdout), len(job.facts("Polled"))
    assert recorded + sum(it.arguments.get("polls", 0) for it in job.ranks[1]) == failures
    assert 2 <= recorded < failures / 10 and job.matched_messages() == 4
    assert [it.name for _, it, _ in job.facts("Probed")] == ["Iprobe"]


@each_mpi
def test_a_call_that_fails_has_no_message_unless_it_has_taken_one(kind, scenario):
    job = scenario(kind, "errors")
    assert job.lines(0)[:3] == ["Send; Blocks Message"] * 2 + ["Send bytes=8; Sent A peer 1 tag 0 8B"]
    assert [(it.peer, it.tag) for *_, it in job.facts("Received")] == [(0, 0), (0, 1), (0, 2)]


@each_mpi
@pytest.mark.parametrize(("name", "messages"), [("threads", 4000), ("many_requests", 1500)])
def test_each_request_ends_once(kind, name, messages, scenario):
    job = scenario(kind, name, ranks=1)
    assert job.matched_messages() == messages and not job.open_requests()
    posted = {it.request: it.tag for *_, it in job.facts("ReceivePosted")}
    assert {it.request: it.tag for *_, it in job.facts("Received")} == posted


def test_a_pause_keeps_the_count_of_collectives_and_says_that_messages_are_missing(scenario):
    assert scenario("mpich", "pauses", ranks=1).lines(0) == [
        "Barrier; Collective B of 1 no. 1 All 0B",
        "Barrier; Collective B of 1 no. 2 All 0B; Missed",
        "Barrier; Collective B of 1 no. 3 All 0B",
    ]


def test_partitions(scenario):
    job = scenario("mpich", "partitions")
    assert job.lines(0)[:6] == listed("""
        Psend_init bytes=48
        Start
        Pready
        Pready_range
        Pready_list; Sent B peer 1 tag 7 48B #1
        Wait; Completed #1
    """)
    assert job.matched_messages() == 3 and not job.open_requests()


def test_sessions(scenario):
    job = scenario("mpich", "sessions")
    assert job.lines(1) == [
        "Comm_create_from_group; Collective A of 2 no. 0 Loose 0B",
        "Sendrecv_replace bytes=4; Sent A peer 0 tag 3 4B; Received A peer 0 tag 3 4B",
        "Comm_free",
    ]
    assert job.matched_messages() == 2


@each_mpi
def test_a_sampled_job_that_has_forked_and_is_killed_keeps_its_facts(kind, launch, program, read, tool):
    recording = launch(kind, 2, program(kind, "scenarios.c"), "dies", use_sampling="on", status=None)
    job = read(recording)
    assert recording.status != 0 and job.matched_messages() == 20
    assert "compute" in tool("report", "out", "--sampled").stdout


def test_the_setting_turns_the_calls_off_and_keeps_the_rank(omnitrace, program, record, read):
    command = [omnitrace, "run", "--sample", "--", program("mpich", "scenarios.c"), "many_requests"]
    assert read(record(*command, use_mpip="off", UCX_TLS="self,sm")).ranks == [[]]

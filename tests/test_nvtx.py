"""NVTX, through NVIDIA's real headers and the real NCCL. Neither needs a GPU."""

import pytest
from vendor_files import CUDA_13, VENDORS


@pytest.fixture
def scenario(vendors, build, omnitrace, record):
    return lambda name: record(
        omnitrace, "run", "--", build("tests/c/nvtx_scenarios.c", CUDA_13, link=()), name
    )


def counted(run, what):
    (note,) = [it for it in run.metadata()["notes"] if what in it]
    return int(note.rsplit(": ", 1)[1].replace(",", ""))


def test_nvtx_ranges_of_an_unmodified_program(vendors, build, omnitrace, record):
    run = record(omnitrace, "run", "--", build("tests/c/nvtx.c", CUDA_13, link=()))
    inner = "plain > wide é > registered"
    run.expect({"started": 1, "plain": 1, "plain > wide é": 1, inner: 1}, marks={f"{inner} > marked": 1})


def test_nvtx_marker_sends_regions_to_another_tool(vendors, build, omnitrace, record):
    tool = build("tests/c/nvtx_tool.c", CUDA_13, "-shared", "-fPIC", "-Wno-cast-function-type", link=())
    command = [
        omnitrace,
        "run",
        "--timemory-components=nvtx_marker",
        "--",
        build("tests/c/contract.c"),
        "outer_pop",
    ]
    run = record(*command, NVTX_INJECTION64_PATH=tool)
    assert (
        run.stdout == "outer{middle{inner{}}}after{}"
        and "another tool holds NVTX_INJECTION64_PATH" in run.stderr
    )
    assert (
        sum(record(*command, output_prefix="own-").profile("own-wall_clock", "wall_clock").counts().values())
        == 4
    )


def test_each_domain_nests_by_itself(scenario):
    run = scenario("crossed")
    assert run.stdout == "0 0 1 0 1 0 -1\n"
    trace = run.trace()
    cut, rest = trace.named("b outer")
    assert (cut.path, rest.path, trace.one("after a").path) == (
        "a > b outer",
        "b outer",
        "b outer > b inner > after a",
    )
    assert cut.args == {"domain": "B"} and trace.one("last").path == "last"
    counts = run.profile().counts()
    assert (counts["a > b outer"], counts["b outer"]) == (1, 0) and run.metadata()["notes"] == []


def test_payloads_become_fields(scenario):
    run = scenario("payloads")
    trace = run.trace()
    assert trace.one("number").args == {"category": "named", "payload": -7}
    assert trace.one("described").args == {
        "domain": "D",
        "small": -2,
        "ratio": 0.5,
        "operation": "Max",
        "shape": "3 4 5",
        "x": 9,
        "registered": "a registered text",
        "copied": "a copied text",
    }
    assert trace.one("from a payload").args == {"domain": "D", "count": 2, "values": "10 20", "result": 6}
    assert trace.one("spanned").args == {"domain": "D", "count": 2, "values": "10 20", "result": 6}
    # An entry past the payload's end, and one of an unknown schema, are left out.
    assert trace.one("short").args == {"domain": "D", "small": -2}
    assert trace.one("after").path == "after"
    assert counted(run, "fields skipped") == 7


def test_rare_payloads(scenario):
    run = scenario("rare")
    trace = run.trace()
    types = {"half": -2.5, "brain": 1.5, "wide": "é\N{GRINNING FACE}", "both": "Read|Write", "neither": 8}
    assert trace.one("types").args == types and counted(run, "fields skipped") == 1
    # The trace processor replaces the dots and brackets in a key.
    assert trace.one("layouts").args == {
        "number_real": 1.5,
        "points_0__x": 4,
        "points_1__x": 5,
        "shape": "2 3",
        "matrix": "1 2 3 4 5 6",
        "pointed": 77,
        "from base": 4,
        "wild": 64,
        "from here": "inline",
    }
    assert trace.one("long").args == {"payload": "x" + "é" * 127 + "..."}
    assert trace.one("nvtxNameOsThread").args == {"tid": 42, "name": "feeder"}


def test_an_unknown_version_of_the_payloads_is_one_message(vendors, build, omnitrace, record):
    program = build("tests/c/nvtx_scenarios.c", CUDA_13, "-DNVTX_EXT_PAYLOAD_COMPATID=0x0200", link=())
    run = record(omnitrace, "run", "--", program, "payloads")
    assert run.stderr.count("their version 0x0200 is unknown") == 1
    assert run.trace().one("described").args == {"domain": "D"}


def test_a_program_that_never_pops_takes_no_more_memory(vendors, build, omnitrace, record):
    program = build("tests/c/nvtx_scenarios.c", CUDA_13, link=())
    run = record(omnitrace, "run", "--", program, "never_pops", profile="off")
    # Each range that was remembered would take 32 bytes, which makes 64 MB.
    assert int(run.stdout) < 32_000
    assert counted(run, "past the limit of 65,535") == 2_070_000 - 65_535


def test_counters(scenario):
    run = scenario("counters")
    counters = run.trace().counters
    assert (counters["loss"], counters["memory used"], counters["memory free"]) == ([2.5, 3, 0], [10], [20])
    assert (counters["D left loss"], counters["D right loss"]) == ([7], [8])
    assert counted(run, "their own timestamps") == 2


def test_ids_in_a_frameworks_names_become_fields(scenario):
    run = scenario("ids")
    thunk = "Thunk:#name=while/cond[linear=(False,True)],hlo_op=fusion.1#"
    names = ["XlaCompile", "XlaCompile > XlaPass:#name=algsimp#", "XlaModule:#hlo_module=jit_step#", thunk]
    trace = run.expect(
        dict.fromkeys([*names, "aten::mm", "dense/MatMul:MatMul#device=GPU#", "user, id = 3:#1#"], 50)
    )
    assert trace.named("XlaCompile")[7].args == {"module": "jit_f7", "program_id": 7}
    assert trace.named(thunk)[7].args == {"unique_hlo_op_id": 7}
    assert trace.named("aten::mm")[7].args == {"seq": 7, "op_id": 8, "sizes": "[[2, 2], [2, 2]]"}


def test_the_real_nccls_ranges_end(vendors, build, omnitrace, record):
    nccl = VENDORS / "nccl/nvidia/nccl"
    program = build("tests/c/nccl.c", nccl / "lib/libnccl.so.2", f"-Wl,-rpath,{nccl}/lib")
    trace = record(omnitrace, "run", "--", program).trace()
    assert [it.path for it in trace.slices] == ["ncclCommInitRankConfig", "ncclAllReduce", "later"]
    # The trace processor replaces the brackets in a key.
    assert trace.one("ncclAllReduce").args["Message size _bytes_"] == 4000

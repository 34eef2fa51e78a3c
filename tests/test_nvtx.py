"""NVTX, through NVIDIA's real headers and the real NCCL. Neither needs a GPU."""

import pytest
from vendor_files import CUDA_13, VENDORS


@pytest.fixture
def scenario(vendors, build, omnitrace, record):
    return lambda name: record(
        omnitrace, "run", "--", build("tests/c/nvtx_scenarios.c", CUDA_13, link=()), name
    )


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
    trace = scenario("payloads").trace()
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


def test_counters(scenario):
    run = scenario("counters")
    counters = run.trace().counters
    assert (counters["loss"], counters["memory used"], counters["memory free"]) == ([2.5, 3, 0], [10], [20])
    assert run.stderr.count("NVTX events that bring their own timestamps are not recorded") == 1


def test_ids_in_a_frameworks_names_become_fields(scenario):
    run = scenario("ids")
    thunk = "Thunk:#name=while/cond[linear=(False,True)],hlo_op=fusion.1#"
    names = ["XlaCompile", "XlaCompile > XlaPass:#name=algsimp#", "XlaModule:#hlo_module=jit_step#", thunk]
    trace = run.expect(dict.fromkeys([*names, "aten::mm", "user, id = 3:#1#"], 50))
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

"""The table of MPI's calls, against the headers of the installed libraries."""

import functools
import re

import pytest
from launchers import MPIRUN
from tools import ROOT, call, need

# For each role: the parameter's type, and its name in the standard, which MPICH's header follows.
COUNT, NUMBER, HANDLE = "(int|Count)", "int", "(Comm|Win|Session)"
ROLES = {
    "buffer": ("void*", "sendbuf"),
    "count": (COUNT, "(send|recv|origin_|result_)?count"),
    "counts": (f"{COUNT}*", "(send|recv)counts"),
    "datatype": ("Datatype", "(send|data|origin_data|result_data)type"),
    "datatypes": ("Datatype*", "sendtypes"),
    "recvbuf": ("void*", "recvbuf"),
    "recvcount": (COUNT, "recvcount"),
    "recvcounts": (f"{COUNT}*", "recvcounts"),
    "recvtype": ("Datatype", "recvtype"),
    "recvtypes": ("Datatype*", "recvtypes"),
    "partitions": (NUMBER, "partitions"),
    "dest": (NUMBER, "dest|(target_)?rank"),
    "tag": (NUMBER, "(send)?tag"),
    "source": (NUMBER, "source|dest"),
    "recvtag": (NUMBER, "(recv)?tag"),
    "root": (NUMBER, "root"),
    "stringtag": ("char*", "stringtag"),
    "comm": ("Comm", "comm(_old)?|intercomm"),
    "window": ("Win", "win"),
    "file": ("File", "fh"),
    "made": (f"{HANDLE}*", ".*"),
    "opened": ("File*", "fh"),
    "freed": (f"{HANDLE}*", ".*"),
    "closed": ("File*", "fh"),
    "request": ("Request*", "request"),
    "persistent": ("Request*", "request"),
    "requests": ("Request*", "request|array_of_requests"),
    "length": (NUMBER, "(in)?count|length"),
    "handle": ("Request", "request"),
    "message": ("Message*", "message"),
    "flag": ("int*", "flag"),
    "index": ("int*", "inde?x"),
    "outcount": ("int*", "outcount"),
    "indices": ("int*", "array_of_indices"),
    "low": (NUMBER, "partition_low"),
    "high": (NUMBER, "partition_high"),
    "statuses": ("Status*", "array_of_statuses"),
    "status": ("Status*", "status"),
}
# Calls that neither communicate, synchronise nor do I/O.
LOCAL = re.compile(
    r"""(T|Type|Group|Info|Op|Status|Errhandler|Error|Attr|Keyval|Add_error|Remove_error|Aint|Grequest|Abi)_.*
    | .*_(c2f|f2c|errhandler|keyval|attr|[gs]et_name|get_info|get_group|toint|fromint|attach_buffer)
    | (Pack|Unpack|Get_(?!accumulate)|Graph_(?!create)|Cart_(?!create|sub)).*
    | (Dist_graph_neighbors|Session_[gs]et).*
    | Comm_(group|compare|remote_.*|test_inter|get_parent) | Win_(attach|detach|shared_query)
    | File_(seek|get_(amode|atomicity|byte_offset|position|type_extent|view))
    | Address | Alloc_mem | Free_mem | Buffer_attach | Cartdim_get | Graphdims_get | Dims_create | Topo_test
    | Initialized | Finalized | Is_thread_main | Query_thread | Pcontrol | Reduce_local | Register_datarep
    | Test_cancelled | DUP_FN""",
    re.VERBOSE,
)


@functools.cache
def table():
    """The roles of each exported function, by its name."""
    source = (ROOT / "omnitrace-preload/src/mpi/table.rs").read_text()
    functions = {}
    for name, forms, roles in re.findall(r"^    (\w+) ((?:\+\w )*)\((.*?)\) \S+;$", source, re.MULTILINE):
        names = [f"MPI_{name}"] + [f"MPI_{name}_c"] * ("c" in forms) + [f"MPIX_{name}"] * ("x" in forms)
        functions |= dict.fromkeys(names, roles.split())
    return functions


@functools.cache
def header(kind):
    """The type and the name of each parameter, for each function that returns an error code."""
    need(f"mpicc.{kind}", f"lib{kind}-dev")
    source = "#include <mpi.h>\n" + "#include <mpi-ext.h>\n" * (kind == "openmpi")
    text = call([f"mpicc.{kind}", "-E", "-P", "-xc", "/dev/stdin"], input=source)

    def parameter(text):
        type_, name, brackets = re.fullmatch(r"(.*?)(\w*)((?:\[\d*\])*)", text.strip(), re.DOTALL).groups()
        return re.sub(r"const|MPI_|\s", "", type_) + "*" * brackets.count("["), name

    found = re.findall(r"\bint\s+(MPIX?_\w+)\s*\(([^()]*)\)", text)
    return {name: [parameter(it) for it in inside.split(",") if it != "void"] for name, inside in found}


@pytest.mark.parametrize("kind", MPIRUN)
def test_each_role_is_where_the_header_has_its_parameter(kind):
    declared = {name: parameters for name, parameters in header(kind).items() if name in table()}
    assert len(declared) > 200
    faults = []
    for name, parameters in declared.items():
        assert len(table()[name]) == len(parameters), name
        for role, (type_, label) in zip(table()[name], parameters, strict=True):
            types, labels = ROLES.get(role, (".*", ".*"))
            is_large = name.endswith("_c") or name in ("MPI_Psend_init", "MPI_Precv_init")
            types = (
                types.replace(COUNT, "Count" if is_large else "int")
                if role != "_"
                else "(?!double|Status$).+"
            )
            if not re.fullmatch(types.replace("*", r"\*"), type_) or (
                kind == "mpich" and not re.fullmatch(labels, label)
            ):
                faults.append(f"{name}: {role} is {type_} {label}")
    assert faults == []


@pytest.mark.parametrize("kind", MPIRUN)
def test_every_call_that_is_not_local_is_in_the_table(kind):
    missing = [name for name in header(kind) if name.startswith("MPI_") and name not in table()]
    assert [name for name in missing if not LOCAL.fullmatch(name[4:].removesuffix("_c"))] == []


def test_the_library_exports_the_table_under_both_prefixes(prefix):
    symbols = call(["nm", "-D", "--defined-only", prefix / "lib/libomnitrace-preload.so"]).split()
    exported = {it for it in symbols if re.match("P?MPIX?_", it)}
    assert exported == {before + name for name in table() for before in ("", "P")}

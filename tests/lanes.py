"""Which tests may share the machine. `make test` runs two lanes side by side, and then the timed one."""

# They wait for cargo, and have its folders to themselves.
BUILDS = """
    benchmarks copies docs examples instructions layers release released_api released_command rust_api
""".split()

# What they assert holds however late a thread gets its turn.
UNTIMED = """
    c_api cluster command corpus forwarding function_hooks gpu instrument mpi_table nvtx omnitrace_users otf2
    page patched_functions python_calls python_torch rocprofiler transparency xml
""".split()

LANES = ["builds", "untimed", "timed"]


def lane(file):
    name = file.stem.removeprefix("test_")
    return "builds" if name in BUILDS else "untimed" if name in UNTIMED else "timed"

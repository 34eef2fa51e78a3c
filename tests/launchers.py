"""Starts MPI programs, on this machine only."""

from tools import need

MPIRUN = {
    "openmpi": "--allow-run-as-root --oversubscribe --mca btl self,vader --mca pml ob1 "
    "--mca oob_tcp_if_include lo",
    "mpich": "-hosts 127.0.0.1 -launcher fork",
}


def mpirun(kind, ranks):
    need(f"mpirun.{kind}", kind)
    return ["env", "UCX_TLS=self,sm", f"mpirun.{kind}", *MPIRUN[kind].split(), "-n", ranks]

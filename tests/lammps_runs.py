"""The command lines of LAMMPS, a real MPI program that times its own parts."""

from tools import ROOT, need


def uneven_drop(steps):
    """A drop of liquid that gives one rank most of the work."""
    return _command("examples/mpi/drop.in", steps, "-var", "balanced", 0)


def melt(steps):
    """The input of the benchmarks."""
    return _command("benches/lammps.in", steps)


def _command(script, steps, *flags):
    need("lmp", "lammps")
    return ["lmp", "-in", ROOT / script, "-var", "steps", steps, *flags, "-log", "none"]

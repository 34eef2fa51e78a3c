"""Usage: job.py MILLISECONDS_OF_RANK_1. Two ranks call a Rust library, and are killed in their last step."""

import ctypes
import os
import signal
import sys
import time

import omnitrace
from mpi4py import MPI

STEPS = 30
world, relax = MPI.COMM_WORLD, ctypes.CDLL("./native.so").relax
for step in range(STEPS + 1):
    with omnitrace.region("step"):
        if step == STEPS:
            # The launcher kills the other rank as soon as one has died.
            time.sleep(0.02)
            os.kill(os.getpid(), signal.SIGKILL)
        relax(ctypes.c_uint64([10, int(sys.argv[1])][world.rank]))
        world.Barrier()

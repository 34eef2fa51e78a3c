"""Usage: python3 tests/gpu/nvidia.py PREFIX FOLDER [PART...]

Checks an installation on a real NVIDIA GPU, and measures its overhead. It needs nvcc, nvidia-smi, PyTorch and
JAX, and a copy of the wheel in PREFIX. FOLDER gets the recordings; tests/gpu/captured holds the journals of
some of them.
"""

import sys

from device import answers, costs, frameworks, jobs, recording
from device.running import FOLDER, call, check, failures

PARTS = [
    *(recording.example, recording.journals, recording.gauges, recording.resources, recording.long_kernel),
    *(
        recording.kills,
        recording.killed_in_pytorch,
        frameworks.jax,
        frameworks.compile_exit,
        frameworks.graphs,
    ),
    *(jobs.late_rank, jobs.absent_rank),
    *(answers.planted_faults, answers.native_fault, answers.streams, answers.package),
    *(costs.launch_cost, costs.pytorch),
]

FOLDER.mkdir(parents=True, exist_ok=True)
print(*call("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"))
for part in PARTS:
    if sys.argv[3:] and part.__name__ not in sys.argv[3:]:
        continue
    try:
        part()
    except Exception as error:
        check(f"{part.__name__}: {error!r}", False)
sys.exit(bool(failures))

"""Where the GPU vendors' headers and libraries are, once the fixture `vendors` has fetched them."""

from tools import TARGET

VENDORS = TARGET / "vendors"
AMD = ["-D__HIP_PLATFORM_AMD__"] + [
    f"-isystem{VENDORS / folder}"
    for folder in ("debian/usr/include", "debian/usr/include/hsa", "roctracer", "roctracer/source/inc")
]
ROCPROFILER = ["-D__HIP_PLATFORM_AMD__", f"-isystem{VENDORS}/triton/backends/amd/include"]
CUDA_13 = f"-isystem{VENDORS}/cuda13/nvidia/cu13/include"
NCCL = f"-isystem{VENDORS}/nccl/source/plugins/profiler/example/nccl"
CUDA_12 = [f"-isystem{VENDORS}/cuda12/nvidia/cuda_{it}/include" for it in ("cupti", "runtime", "nvcc")]


def libraries(*first):
    folders = [
        *first,
        *(VENDORS / it for it in ("roctracer", "conda/lib", "debian/usr/lib/x86_64-linux-gnu")),
    ]
    return {"LD_LIBRARY_PATH": ":".join(map(str, folders))}

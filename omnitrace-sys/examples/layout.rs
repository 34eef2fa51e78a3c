//! Prints what the bindings assume about the named libraries, as assertions for a C++ compiler.

use omnitrace_sys::*;

fn main() {
    for library in std::env::args().skip(1) {
        let assumptions = match library.as_str() {
            "roctracer" => roctracer::assumptions(),
            "rocprofiler" => rocprofiler::assumptions(),
            "hip" => hip::assumptions(),
            "rocm_smi" => rocm_smi::assumptions(),
            "amd_smi" => amd_smi::assumptions(),
            "cupti" => cupti::assumptions(),
            "cuda" => cuda::assumptions(),
            "itt" => itt::assumptions(),
            "nccl" => nccl::assumptions(),
            "nvml" => nvml::assumptions(),
            "nvtx" => nvtx::assumptions(),
            "nvtx_extensions" => nvtx_extensions::assumptions(),
            other => panic!("no library {other}"),
        };
        for (expression, value) in assumptions {
            println!("static_assert((long)({expression}) == {value});");
        }
    }
}

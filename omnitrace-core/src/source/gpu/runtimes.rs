//! Which GPU runtimes are in the process.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_recorder::os::maps;

use crate::source::interface::Occasion;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Runtimes {
    pub hip: bool,
    /// The one that tells roctracer.
    pub roctx: bool,
    pub newer_roctx: bool,
    pub cuda: bool,
}

impl Runtimes {
    /// Those that can be traced now. It reads the environment, so it is for a thread of the host.
    pub fn ready(occasion: Occasion) -> Self {
        static HAS_CALLED: AtomicBool = AtomicBool::new(false);
        let has_called = HAS_CALLED.fetch_or(occasion == Occasion::DriverStarts, Relaxed)
            || occasion == Occasion::DriverStarts;
        // Under `omnitrace run` the driver will call, and until then CUDA costs nothing.
        let will_call =
            std::env::var("CUDA_INJECTION64_PATH").is_ok_and(|path| path.contains("libomnitrace"));
        let mapped = Self::mapped();
        Self { cuda: has_called || !will_call && (mapped.cuda || has_cuda_kernels()), ..mapped }
    }

    /// Those whose libraries are loaded.
    pub fn mapped() -> Self {
        let maps = maps::of("self");
        let has = |stem| maps.iter().any(|mapped| mapped.file_name().starts_with(stem));
        Self {
            hip: has("libamdhip64"),
            roctx: has("libroctx64"),
            newer_roctx: has("librocprofiler-sdk-roctx"),
            cuda: has("libcuda.so") || has("libcudart"),
        }
    }

    pub fn any(self) -> bool {
        self != Self::default()
    }
}

/// Whether the program has CUDA's runtime linked in. The names of its sections are near the end of its file.
fn has_cuda_kernels() -> bool {
    let tail = || {
        let (mut file, mut tail) = (std::fs::File::open("/proc/self/exe").ok()?, Vec::new());
        file.seek(SeekFrom::End(-8192)).and_then(|_| file.read_to_end(&mut tail)).ok().map(|_| tail)
    };
    Path::new("/dev/nvidiactl").exists()
        && tail().is_some_and(|tail| tail.windows(10).any(|it| it == b".nv_fatbin"))
}

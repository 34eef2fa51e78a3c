//! The marker interfaces of other profilers. VTune's is in [`crate::itt`].

use crate::loader::{Library, Toolkit};

/// A tool that is installed below the folder which `root` names.
const fn library(variable: &'static str, sonames: &'static [&'static str], root: &'static str) -> Library {
    let folders = &["lib", "lib64", "lib/64", "x86_64/lib", "arm64_linux/lib"];
    Library {
        variable,
        sonames,
        toolkit: Toolkit { variable: root, usual_root: "/usr/local", folders, runtime: None },
    }
}

pub mod caliper {
    use std::ffi::{c_char, c_int};

    pub const CALI_TYPE_STRING: c_int = 4;
    pub const CALI_ATTR_SCOPE_THREAD: c_int = 20;
    pub const CALI_ATTR_NESTED: c_int = 256;

    library! {
        super::library("OMNITRACE_CALIPER_LIBRARY", &["libcaliper.so.2", "libcaliper.so"], "CALIPER_ROOT");
        fn cali_init();
        fn cali_create_attribute(*const c_char, c_int, c_int) -> u64;
        fn cali_begin_string(u64, *const c_char);
        fn cali_safe_end_string(u64, *const c_char);
    }
}

pub mod tau {
    use std::ffi::{c_char, c_int};

    pub const TAU_EXCLUDE_PARENT_DATA: c_int = 0;

    library! {
        super::library("OMNITRACE_TAU_LIBRARY", &["libTAU.so"], "TAU_ROOT");
        fn Tau_set_node(c_int);
        fn Tau_register_thread();
        fn Tau_register_fork(c_int, c_int);
        fn Tau_start(*const c_char);
        fn Tau_stop(*const c_char);
        optional
        fn Tau_init_initializeTAU() -> c_int;
    }
}

pub mod likwid {
    use std::ffi::{c_char, c_int};

    library! {
        super::library("OMNITRACE_LIKWID_LIBRARY", &["liblikwid.so.5", "liblikwid.so"], "LIKWID_ROOT");
        fn likwid_markerInit();
        fn likwid_markerThreadInit();
        fn likwid_markerRegisterRegion(*const c_char) -> c_int;
        fn likwid_markerStartRegion(*const c_char) -> c_int;
        fn likwid_markerStopRegion(*const c_char) -> c_int;
        fn likwid_markerClose();
    }
}

pub mod gperftools {
    use std::ffi::{c_char, c_int, c_void};

    #[repr(C)]
    pub struct ProfilerOptions {
        /// Runs in the signal's handler. A sample is kept unless it returns 0.
        pub filter_in_thread: extern "C" fn(*mut c_void) -> c_int,
        pub filter_in_thread_arg: *mut c_void,
    }

    library! {
        super::library("OMNITRACE_GPERFTOOLS_LIBRARY", &["libprofiler.so.0", "libprofiler.so"], "GPERFTOOLS_ROOT");
        fn ProfilingIsEnabledForAllThreads() -> c_int;
        fn ProfilerStartWithOptions(*const c_char, *const ProfilerOptions) -> c_int;
        fn ProfilerRegisterThread();
        fn ProfilerStop();
    }
}

pub mod craypat {
    use std::ffi::{c_char, c_int};

    library! {
        super::library("OMNITRACE_CRAYPAT_LIBRARY", &["lib_pat_rt.so"], "CRAYPAT_ROOT");
        fn PAT_region_begin(c_int, *const c_char) -> c_int;
        fn PAT_region_end(c_int) -> c_int;
        fn PAT_record(c_int) -> c_int;
    }
}

pub mod map {
    library! {
        super::library("OMNITRACE_MAP_LIBRARY", &["libmap-sampler.so"], "ALLINEA_ROOT");
        fn allinea_start_sampling();
        fn allinea_stop_sampling();
    }
}

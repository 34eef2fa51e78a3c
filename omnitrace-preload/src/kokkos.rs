//! Gives way to a Kokkos tool that was chosen below `omnitrace run`, by a script or on the program's command line.
//! Kokkos aborts when it is told of two.

use std::env;

const VARIABLES: [&str; 2] = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"];
/// As `omnitrace run` names it. A script may name us too, as `libomnitrace-dl.so`.
const LIBRARY: &str = concat!("libomnitrace.so.", env!("CARGO_PKG_VERSION_MAJOR"));

/// Only for the library's constructor.
pub fn give_way() {
    let is_ours = |name: &str| env::var_os(name).map(|tool| tool.to_string_lossy().ends_with(LIBRARY));
    let has_flag = || {
        let words = std::fs::read("/proc/self/cmdline").unwrap_or_default();
        words.split(|&byte| byte == 0).any(|word| word.starts_with(b"--kokkos-tools-lib"))
    };
    let holders = VARIABLES.map(is_ours);
    if holders.contains(&Some(true)) && (holders.contains(&Some(false)) || has_flag()) {
        for name in VARIABLES.into_iter().filter(|name| is_ours(name) == Some(true)) {
            // SAFETY: this runs before `main`. Should a library have started a thread, glibc frees nothing that it reads.
            unsafe { env::remove_var(name) };
        }
    }
}

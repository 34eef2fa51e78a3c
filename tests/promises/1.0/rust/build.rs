//! Finds the C headers, as the build script of a mixed program does.

use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let include =
        PathBuf::from(std::env::var_os("DEP_OMNITRACE_INCLUDE").expect("the SDK names its headers"));
    assert!(include.join("omnitrace/omnitrace.h").exists());
}

//! Tells the build scripts of dependent crates where the C headers are, in `DEP_OMNITRACE_INCLUDE`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=include={}/include", std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default());
}

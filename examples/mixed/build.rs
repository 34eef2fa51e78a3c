//! Builds the C++ half: into the program, or as a shared library that is linked to `libomnitrace.so`.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=src/integrate.cpp");
    println!("cargo::rerun-if-env-changed=OMNITRACE_ROOT");
    let mut build = cc::Build::new();
    build.cpp(true).warnings_into_errors(true).include(var("DEP_OMNITRACE_INCLUDE").unwrap());
    if cfg!(feature = "static") {
        return build.file("src/integrate.cpp").compile("integrate");
    }
    let root = var("OMNITRACE_ROOT").expect("OMNITRACE_ROOT names the prefix of `make install`");
    let out = var("OUT_DIR").unwrap();
    let mut compiler = build.get_compiler().to_command();
    compiler.args(["-shared", "src/integrate.cpp", "-o", &format!("{out}/libintegrate.so")]);
    compiler.args([&format!("-L{root}/lib"), &format!("-Wl,-rpath,{root}/lib"), "-lomnitrace"]);
    assert!(compiler.status().unwrap().success());
    println!("cargo::rustc-link-search={out}");
    println!("cargo::rustc-link-lib=dylib=integrate");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{out}");
}

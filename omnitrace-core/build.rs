//! Sets `cfg(records)` for the builds that hold a recorder.

fn main() {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let supported = variable("CARGO_CFG_TARGET_OS") == "linux"
        && ["x86_64", "aarch64"].contains(&variable("CARGO_CFG_TARGET_ARCH").as_str())
        && variable("CARGO_CFG_TARGET_ENDIAN") == "little"
        && variable("CARGO_CFG_TARGET_POINTER_WIDTH") == "64";
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(records)");
    if supported && variable("CARGO_FEATURE_DISABLED").is_empty() {
        println!("cargo::rustc-cfg=records");
    }
}

//! From a linker's symbols to the names that a journal holds.

use cpp_demangle::{DemangleOptions, Symbol};

fn cpp(symbol: &str, options: DemangleOptions) -> Option<String> {
    Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?.demangle_with_options(&options).ok()
}

/// A GPU kernel's name. It keeps its signature, which is often all that tells two kernels apart.
pub fn kernel(symbol: &[u8]) -> String {
    let symbol = String::from_utf8_lossy(symbol.strip_suffix(b".kd").unwrap_or(symbol));
    cpp(&symbol, DemangleOptions::new()).unwrap_or_else(|| symbol.into())
}

/// Whether a symbol is one of Rust's. Its older mangling is that of C++, with a hash at the end.
#[cfg(feature = "function-names")]
pub fn is_rust(symbol: &str) -> bool {
    (symbol.starts_with("_R") || symbol.contains("17h")) && rustc_demangle::try_demangle(symbol).is_ok()
}

/// Without the suffix of a compiler's clone or a version. The functions that Clang outlines start with a dot.
#[cfg(feature = "function-names")]
fn without_suffix(symbol: &str) -> &str {
    symbol.split(['.', '@']).find(|it| !it.is_empty()).unwrap_or(symbol)
}

/// A C++ function's name with its parameters.
#[cfg(feature = "function-names")]
pub fn signature(symbol: &str) -> String {
    cpp(without_suffix(symbol), DemangleOptions::new().no_return_type()).unwrap_or_else(|| symbol.into())
}

/// The same with or without its return type and its parameters, if it is a C++ function.
#[cfg(feature = "function-names")]
pub fn declaration(symbol: &str, with_return_type: bool, with_parameters: bool) -> Option<String> {
    let options =
        if with_return_type { DemangleOptions::new() } else { DemangleOptions::new().no_return_type() };
    let options = if with_parameters { options } else { options.no_params() };
    cpp(without_suffix(symbol), options).filter(|_| !is_rust(symbol))
}

/// A function's name, without a signature, a hash, or the suffix of a compiler's clone.
#[cfg(feature = "function-names")]
pub fn function(symbol: &str) -> String {
    if is_rust(symbol) {
        return format!("{:#}", rustc_demangle::demangle(symbol));
    }
    let symbol = without_suffix(symbol);
    let fortran = || {
        let (module, procedure) = symbol.strip_prefix("__")?.split_once("_MOD_")?;
        Some(format!("{module}::{procedure}"))
    };
    let options = DemangleOptions::new().no_params().no_return_type();
    cpp(symbol, options).or_else(fortran).unwrap_or_else(|| symbol.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_kernel_keeps_its_signature() {
        assert_eq!(super::kernel(b"_Z5scalePfi.kd"), "scale(float*, int)");
        assert_eq!(super::kernel(b"i"), "i");
    }

    #[test]
    #[cfg(feature = "function-names")]
    fn names_of_each_language() {
        for (symbol, name) in [
            ("_ZN3app6solver4step17h0123456789abcdefE.llvm.123", "app::solver::step"),
            ("_ZN3app4GridIdE4stepEi.constprop.0", "app::Grid<double>::step"),
            ("__heat_MOD_sweep", "heat::sweep"),
            ("f.isra.0", "f"),
            (".omp_outlined..27", "omp_outlined"),
        ] {
            assert_eq!(super::function(symbol), name);
        }
    }
}

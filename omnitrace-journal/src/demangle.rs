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

/// A function's name, without a signature, a hash, or the suffix of a compiler's clone.
#[cfg(feature = "function-names")]
pub fn function(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol).map(|it| format!("{it:#}"))
        && (symbol.starts_with("_R") || symbol.contains("17h"))
    {
        return rust;
    }
    // The functions that Clang outlines for OpenMP start with a dot.
    let symbol = symbol.split(['.', '@']).find(|it| !it.is_empty()).unwrap_or(symbol);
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

//! Which code may be a target.

use omnitrace_journal::format::function::Function;
use omnitrace_journal::format::python;
use omnitrace_report::is_system_source;
use omnitrace_settings::{CausalMode, Settings};
use regex_lite::Regex;

/// Libraries and namespaces that the user does not edit. Their time counts for whoever calls them.
#[rustfmt::skip]
const FOREIGN_FILES: [&str; 16] = [
    "libc.", "libc-", "libm.", "libm-", "libmvec", "libpthread", "ld-", "[", "libstdc++", "libgcc", "libgfortran", "libgomp",
    "libomp", "libpython", "python3", "libomnitrace",
];
#[rustfmt::skip]
const FOREIGN_NAMES: [&str; 12] = [
    "_", "(", "std::", "core::", "alloc::", "hashbrown::", "rayon", "crossbeam", "tokio", "mio::", "parking_lot", "omnitrace",
];

struct Patterns {
    scope: Vec<Regex>,
    exclude: Vec<Regex>,
}

/// The settings' scopes.
pub struct Scope {
    functions: Patterns,
    sources: Patterns,
    binaries: Patterns,
    has_defaults: bool,
    /// What is to seem faster.
    pub(super) mode: CausalMode,
}

impl Patterns {
    fn new([scope, exclude]: [&str; 2]) -> Result<Self, String> {
        let compile = |text: &str| -> Result<_, _> {
            let each = |it| Regex::new(it).map_err(|error| format!("{it} is no regular expression: {error}"));
            text.split(';').filter(|it| !it.is_empty()).map(each).collect()
        };
        Ok(Self { scope: compile(scope)?, exclude: compile(exclude)? })
    }

    /// None unless they say either.
    fn admit(&self, texts: &[&str]) -> Option<bool> {
        let matches = |all: &[Regex]| all.iter().any(|it| texts.iter().any(|text| it.is_match(text)));
        if matches(&self.exclude) {
            Some(false)
        } else {
            (!self.scope.is_empty()).then(|| matches(&self.scope))
        }
    }
}

impl Scope {
    /// Fails if an expression is none.
    pub fn of(settings: &Settings) -> Result<Self, String> {
        Ok(Self {
            functions: Patterns::new([
                &settings.causal_function_scope.0,
                &settings.causal_function_exclude.0,
            ])?,
            sources: Patterns::new([&settings.causal_source_scope.0, &settings.causal_source_exclude.0])?,
            binaries: Patterns::new([&settings.causal_binary_scope.0, &settings.causal_binary_exclude.0])?,
            has_defaults: settings.causal_function_exclude_defaults,
            mode: settings.causal_mode,
        })
    }

    /// Whether the user has named the targets, so that all that match are wanted.
    pub(super) fn is_explicit(&self) -> bool {
        !if self.mode == CausalMode::Line { &self.sources } else { &self.functions }.scope.is_empty()
    }

    pub(super) fn admits_region(&self, name: &str) -> bool {
        self.functions.admit(&[name]) != Some(false)
    }

    /// `module` is the path of its file of machine code, or none for Python. `program` is the name of the executable.
    pub(super) fn admits(&self, function: &Function, module: Option<&str>, program: &str) -> bool {
        let file = module.map(|it| it.rsplit('/').next().unwrap_or(it));
        let binary =
            [module.unwrap_or_default(), if file.is_none_or(|it| it == program) { "%MAIN%" } else { "" }];
        let by_binary = self.binaries.admit(&binary);
        let by_name = self.functions.admit(&[&function.name]);
        let by_source =
            self.sources.admit(&[&format!("{}:{}", function.file, function.line), &function.file]);
        let is_foreign = || match file {
            None => !python::is_own_file(&function.file),
            Some(file) => {
                let name = function.name.trim_start_matches('<');
                by_binary.is_none() && FOREIGN_FILES.iter().any(|it| file.starts_with(it))
                    || FOREIGN_NAMES.iter().any(|it| name.starts_with(it) && !name.starts_with("(anonymous"))
                    || function.file.contains("/.cargo/registry/")
                    || function.file.starts_with('/') && is_system_source(&function.file)
            }
        };
        let is_named = by_name.is_some() || by_source.is_some();
        ![by_binary, by_name, by_source].contains(&Some(false))
            && (is_named || !self.has_defaults || !is_foreign())
    }
}

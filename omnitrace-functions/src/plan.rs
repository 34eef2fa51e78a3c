//! A binary's functions, each with its patch or the reason for none. The same file and settings give the same plan.

use omnitrace_symbols::Module;

use crate::binary::Binary;
use crate::function::{Function, Reason};
use crate::reading::Reading;
use crate::selection::Selection;

/// What is to be done to one binary.
pub struct Plan {
    /// The binary's path, whose last part names the functions that have no symbol.
    pub path: String,
    /// In the order of addresses.
    pub functions: Vec<Function>,
    /// Why none of them is patched, whatever the filters say.
    pub refusal: Option<&'static str>,
}

impl Plan {
    /// Applies the settings to what was read of this binary.
    pub fn of(binary: &Binary, reading: Reading, selection: &Selection) -> Self {
        let Reading { mut functions, refusal, lacks_sites } = reading;
        let (real, refusal) = (binary.real_path(), refusal.map(|it| &*it.leak()));
        let path = real.to_string_lossy().into_owned();
        let mut sources = selection.needs_places().then(|| Module::read(real)).flatten();
        for function in &mut functions {
            let source = sources.as_mut().map(|it| it.functions(function.start).swap_remove(0));
            function.place = source.filter(|it| !it.file.is_empty()).map(|it| (it.file.into(), it.line));
            let wanted = selection.judge(function, &path);
            function.is_kept = wanted == Ok(true);
            function.patch = refusal.map_or(wanted.and(function.patch), |text| Err(Reason::Binary(text)));
        }
        let for_sites =
            lacks_sites.then_some("on this CPU it must be built with -fpatchable-function-entry=2");
        Self { path, functions, refusal: refusal.or(for_sites) }
    }

    /// The last part of its path.
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

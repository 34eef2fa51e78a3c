//! A binary's functions, each with its patch or the reason for none. The same file and settings give the same plan.

use omnitrace_symbols::{Module, SymbolTable};
use rustc_hash::FxHashSet;

use crate::binary::{Binary, Image, Unfit, resolvers};
use crate::function::{Function, Reason};
use crate::inventory::Inventory;
use crate::selection::Selection;
use crate::{machine, runtimes};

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
    /// Reads all of its code.
    pub fn of(binary: &Binary, selection: &Selection) -> Result<Self, Unfit> {
        let file = binary.parse()?;
        let real = binary.real_path();
        let (image, symbols) = (Image::of(&file)?, SymbolTable::read(real).unwrap_or_default());
        let inventory = Inventory::of(&file, &image, &symbols, machine::is_idle)?;
        let (path, resolvers) = (real.to_string_lossy().into_owned(), FxHashSet::from_iter(resolvers(&file)));
        let mut refusal = runtimes::refusal(&file, &symbols);
        let mut sources = selection.needs_places().then(|| Module::read(real)).flatten();
        let (mut functions, mut has_site) = (Vec::new(), false);
        for (stretch, verdict) in inventory.stretches.iter().zip(machine::judge(&file, &image, &inventory)) {
            let (Some(patch), start) = (verdict.patch, stretch.range.start) else { continue };
            let source = sources.as_mut().map(|it| it.functions(start).swap_remove(0));
            let mut function = Function {
                start,
                size: stretch.range.end - start,
                instructions: verdict.instructions,
                symbol: stretch.symbol.map(Into::into),
                place: source.filter(|it| !it.file.is_empty()).map(|it| (it.file.into(), it.line)),
                is_kept: false,
                patch,
            };
            let wanted = selection.judge(&function, &path);
            function.is_kept = wanted == Ok(true);
            function.patch = match (refusal, wanted) {
                (Some(text), _) => Err(Reason::Binary(text)),
                (_, Err(reason)) => Err(reason),
                _ if stretch.symbol.is_some_and(runtimes::marks_regions) => Err(Reason::Marks),
                _ if resolvers.contains(&start) => Err(Reason::Resolver),
                _ => patch,
            };
            has_site |= patch != Err(Reason::NoSite);
            functions.push(function);
        }
        if !functions.is_empty() && !has_site {
            refusal = refusal.or(Some("on this CPU it must be built with -fpatchable-function-entry=2"));
        }
        Ok(Self { path, functions, refusal })
    }

    /// The last part of its path.
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

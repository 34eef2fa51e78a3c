//! What a binary's code says, whatever the settings. That takes decoding all of it, so a run does it once for each binary.

use omnitrace_symbols::SymbolTable;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::binary::{Binary, Image, Unfit, resolvers};
use crate::function::{Function, Reason};
use crate::inventory::Inventory;
use crate::{machine, runtimes};

/// A binary's functions, before any filter.
#[derive(Serialize, Deserialize)]
pub struct Reading {
    /// In the order of addresses.
    pub(crate) functions: Vec<Function>,
    /// Why none of them may be patched.
    pub(crate) refusal: Option<String>,
    /// None of them has room for a patch on this CPU.
    pub(crate) lacks_sites: bool,
}

impl Reading {
    /// Decodes the code on so many threads. With one, it starts none.
    pub fn of(binary: &Binary, threads: usize) -> Result<Self, Unfit> {
        let file = binary.parse()?;
        let (image, symbols) = (Image::of(&file)?, SymbolTable::read(binary.real_path()).unwrap_or_default());
        let inventory = Inventory::of(&file, &image, &symbols, machine::is_idle)?;
        let (resolvers, mut functions) = (FxHashSet::from_iter(resolvers(&file)), Vec::new());
        let mut has_site = false;
        for (stretch, verdict) in
            inventory.stretches.iter().zip(machine::judge(&file, &image, &inventory, threads))
        {
            let (Some(patch), start) = (verdict.patch, stretch.range.start) else { continue };
            has_site |= patch != Err(Reason::NoSite);
            functions.push(Function {
                start,
                size: stretch.range.end - start,
                instructions: verdict.instructions,
                symbol: stretch.symbol.map(Into::into),
                place: None,
                is_kept: false,
                patch: match patch {
                    _ if stretch.symbol.is_some_and(runtimes::marks_regions) => Err(Reason::Marks),
                    _ if stretch.symbol.is_some_and(runtimes::serves_sampler) => Err(Reason::ServesSampler),
                    _ if resolvers.contains(&start) => Err(Reason::Resolver),
                    patch => patch,
                },
            });
        }
        let (refusal, lacks_sites) = (runtimes::refusal(&file, &symbols), !functions.is_empty() && !has_site);
        Ok(Self { functions, refusal: refusal.map(Into::into), lacks_sites })
    }
}

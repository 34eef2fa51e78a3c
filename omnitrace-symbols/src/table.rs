//! The functions in an ELF file's tables of symbols.

use std::cell::OnceCell;
use std::path::Path;

use object::{Object, ObjectSymbol, SymbolKind};
use omnitrace_journal::demangle;

use crate::debug_file;
use crate::folders::Folders;
use crate::images::{self, Elf, Images};

pub struct Symbol {
    pub start: u64,
    pub size: u64,
    pub name: &'static str,
}

/// A file's functions by address.
#[derive(Default)]
pub struct SymbolTable {
    symbols: Vec<Symbol>,
    /// The mangled names, in order.
    names: OnceCell<Vec<&'static str>>,
    /// Its own, if it was read by itself.
    _images: Images,
}

impl SymbolTable {
    /// Reads a file's table, with its debug file's if the system has that.
    pub fn read(path: &Path) -> Option<Self> {
        let mut images = Images::default();
        let own = images::parse(images.map(path).ok()?).ok()?;
        let more = debug_file::find(&own, path, &Folders::default(), &mut images).ok()?.elf;
        Some(Self { _images: images, ..Self::of([&own].into_iter().chain(&more)) })
    }

    pub(crate) fn of<'a>(files: impl Iterator<Item = &'a Elf>) -> Self {
        let all = files.flat_map(|elf| elf.symbols().chain(elf.dynamic_symbols()));
        let symbol = |it: object::Symbol<'static, '_>| {
            Some(Symbol { start: it.address(), size: it.size(), name: it.name().ok()? })
        };
        let mut symbols = Vec::from_iter(
            all.filter(|it| it.kind() == SymbolKind::Text && it.size() > 0).filter_map(symbol),
        );
        // Of several names for one function, the shortest is usually the one that programs use.
        symbols.sort_unstable_by_key(|it| (it.start, it.name.len(), it.name));
        symbols.dedup_by_key(|it| it.start);
        Self { symbols, ..Self::default() }
    }

    /// The plain name of the function that holds this address.
    pub fn function(&self, address: u64) -> Option<String> {
        self.symbol(address).map(|it| demangle::function(it.name))
    }

    /// Each function's address, size and symbol, in the order of addresses.
    pub fn functions(&self) -> impl Iterator<Item = (u64, u64, &str)> {
        self.symbols.iter().map(|it| (it.start, it.size, it.name))
    }

    pub(crate) fn symbol(&self, address: u64) -> Option<&Symbol> {
        let before = &self.symbols[..self.symbols.partition_point(|it| it.start <= address)];
        before.last().filter(|it| address - it.start < it.size)
    }

    pub(crate) fn mangled_names(&self) -> &[&'static str] {
        self.names.get_or_init(|| {
            let mut names =
                Vec::from_iter(self.symbols.iter().map(|it| it.name).filter(|it| it.starts_with("_Z")));
            names.sort_unstable();
            names
        })
    }
}

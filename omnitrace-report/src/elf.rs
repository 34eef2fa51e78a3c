//! The names of the functions in an ELF file.

use std::fs::File;
use std::io::ErrorKind::{InvalidData, NotFound, PermissionDenied};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use omnitrace_journal::demangle;

/// A file's build id in hexadecimal; empty if it has none.
pub fn build_id<'a>(elf: &impl Object<'a>) -> String {
    elf.build_id().ok().flatten().unwrap_or_default().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A file's functions by address.
#[derive(Debug, Default)]
pub struct SymbolTable {
    build_id: String,
    functions: Vec<(u64, u64, Box<str>)>,
}

impl SymbolTable {
    /// Reads a file's table, or its debug file's if the system has that.
    pub fn read(path: &Path) -> Option<Self> {
        Self::with_debug_file(path).ok()
    }

    fn with_debug_file(path: &Path) -> io::Result<Self> {
        let own = Self::read_one(path)?;
        match debug_file(&own.build_id).map(|path| Self::read_one(&path)) {
            Some(Err(error)) if matches!(error.kind(), NotFound | InvalidData | PermissionDenied) => Ok(own),
            Some(debug) => debug,
            None => Ok(own),
        }
    }

    fn read_one(path: &Path) -> io::Result<Self> {
        let not_elf = || io::Error::new(InvalidData, "it is no ELF file");
        // A journal can name anything, and a pipe would never answer.
        let file = path.metadata()?.is_file().then(|| File::open(path)).ok_or_else(not_elf)??;
        let file = ReadCache::new(Watched(file, None));
        let table = object::File::parse(&file).ok().map(|elf| Self::of(&elf));
        file.into_inner().1.map_or(table.ok_or_else(not_elf), Err)
    }

    fn of<'a>(elf: &impl Object<'a>) -> Self {
        let symbols = elf
            .symbols()
            .chain(elf.dynamic_symbols())
            .filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
        let mut functions: Vec<(_, _, Box<str>)> =
            symbols.filter_map(|it| Some((it.address(), it.size(), it.name().ok()?.into()))).collect();
        // Of several names for one function, the shortest is usually the one that programs use.
        functions.sort_unstable_by(|a, b| (a.0, a.2.len(), &a.2).cmp(&(b.0, b.2.len(), &b.2)));
        functions.dedup_by_key(|function| function.0);
        Self { build_id: build_id(elf), functions }
    }

    /// The name of the function that holds this address.
    pub fn function(&self, address: u64) -> Option<String> {
        self.symbol(address).map(|(_, _, name)| demangle::function(name))
    }

    fn symbol(&self, address: u64) -> Option<&(u64, u64, Box<str>)> {
        let before = &self.functions[..self.functions.partition_point(|it| it.0 <= address)];
        before.last().filter(|(start, size, _)| address - start < *size)
    }
}

fn debug_file(build_id: &str) -> Option<PathBuf> {
    let (folder, file) = build_id.split_at_checked(2)?;
    Some(PathBuf::from(format!("/usr/lib/debug/.build-id/{folder}/{file}.debug")))
}

/// A file that remembers its first error, which the ELF reader would take for the end of a table.
struct Watched(File, Option<io::Error>);

impl Watched {
    fn watch<T>(&mut self, call: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        call(&mut self.0).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => self.1.get_or_insert(error).kind().into(),
        })
    }
}

impl Read for Watched {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.watch(|file| file.read(bytes))
    }
}

impl Seek for Watched {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.watch(|file| file.seek(to))
    }
}

/// A file with its debug information, which knows what was inlined.
pub struct Module(SymbolTable, Option<addr2line::Loader>);

impl Module {
    /// Reads whichever build is there.
    pub fn read(path: &Path) -> Option<Self> {
        Some(Self(SymbolTable::read(path)?, addr2line::Loader::new(path).ok()))
    }

    /// The source file and the line of the instruction at this address.
    pub fn line(&self, address: u64) -> Option<(String, u32)> {
        let location = self.1.as_ref()?.find_location(address).ok()??;
        Some((location.file?.into(), location.line.filter(|&line| line != 0)?))
    }

    /// The symbol and the size of the function that starts at this address.
    pub fn function_at(&self, address: u64) -> Option<(&str, u64)> {
        self.0.symbol(address).filter(|it| it.0 == address).map(|(_, size, name)| (&**name, *size))
    }

    /// Fails if the file is gone, cannot be read just now, or is another build by now.
    pub(crate) fn open(path: &Path, build_id: &str) -> io::Result<Self> {
        let table = SymbolTable::with_debug_file(path)?;
        if table.build_id != build_id {
            return Err(io::Error::other("it is another build by now"));
        }
        match addr2line::Loader::new(path).map_err(|error| error.downcast::<io::Error>()) {
            Err(Ok(error)) => Err(*error),
            loader => Ok(Self(table, loader.ok())),
        }
    }

    /// The function at this address, and then those inlined into it.
    pub fn functions(&self, address: u64) -> Vec<String> {
        let mut names = Vec::new();
        if let Some(mut frames) = self.1.as_ref().and_then(|loader| loader.find_frames(address).ok()) {
            while let Ok(Some(frame)) = frames.next() {
                names.extend(
                    frame.function.and_then(|it| it.raw_name().ok().map(|name| demangle::function(&name))),
                );
            }
        }
        if let Some(outermost) = self.0.function(address) {
            names.pop();
            names.push(outermost);
        }
        names.reverse();
        names
    }
}

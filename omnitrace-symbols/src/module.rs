//! One binary, with its symbols, its debug information and its unwind tables.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use addr2line::gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use object::{Object, ObjectSection};
use omnitrace_journal::format::function::Function;

use crate::dwarf::Dwarf;
use crate::folders::Folders;
use crate::images::{self, Elf, Images, build_id};
use crate::table::SymbolTable;
use crate::{debug_file, naming};

/// A binary, ready to name its addresses.
pub struct Module {
    file_name: String,
    table: SymbolTable,
    dwarf: Option<Dwarf>,
    /// The address and the bytes of `.eh_frame_hdr` and of `.eh_frame`.
    unwinding: Option<[(u64, &'static [u8]); 2]>,
    /// The procedure linkage tables, whose jumps have no symbols.
    stubs: Vec<Range<u64>>,
    complaint: Option<String>,
    is_stripped: bool,
    _images: Images,
}

impl Module {
    /// Reads whichever build is there.
    pub fn read(path: &Path) -> Option<Self> {
        let mut images = Images::default();
        let elf = images.map(path).and_then(images::parse).ok()?;
        Self::of(&elf, path, path, &Arc::default(), images).ok()
    }

    /// Looks for this build: at its path, at `elsewhere`, and in the folders. `kept` are files as they were loaded.
    ///
    /// Fails if it is gone, cannot be read just now, or is another build by now.
    pub fn open(
        (path, id): (&Path, &str),
        kept: &[&'static [u8]],
        elsewhere: Option<&Path>,
        folders: &Arc<Folders>,
    ) -> io::Result<Self> {
        let mut images = Images::default();
        if let Some(elf) = kept.iter().filter_map(|it| images::parse(it).ok()).find(|it| build_id(it) == id) {
            return Self::of(&elf, path, path, folders, images);
        }
        let mut open = |path| match images::parse(images.map(path)?)? {
            elf if build_id(&elf) == id => Ok((elf, path)),
            _ => Err(io::Error::other("it is another build by now")),
        };
        let (elf, place) = open(path).or_else(|error| {
            // Without a build id there is no telling whether a file in another place is the same.
            let mut others = elsewhere
                .filter(|_| !id.is_empty())
                .into_iter()
                .chain(folders.with_build_id(id).iter().map(|it| &**it));
            others.find_map(|it| open(it).ok()).ok_or(error)
        })?;
        Self::of(&elf, path, place, folders, images)
    }

    fn of(
        own: &Elf,
        path: &Path,
        place: &Path,
        folders: &Arc<Folders>,
        mut images: Images,
    ) -> io::Result<Self> {
        let debug_file::Found { elf: debug, path: debug_path, mut complaint } =
            debug_file::find(own, place, folders, &mut images)?;
        let dwarf = debug.iter().chain([own]).find(|it| debug_file::has_dwarf(it)).and_then(|elf| {
            let supplement =
                debug_file::supplement(elf, debug_path.as_deref().unwrap_or(place), folders, &mut images);
            Dwarf::read(elf, supplement.as_ref(), place, folders)
                .map_err(|error| complaint = Some(damaged(error)))
                .ok()
        });
        let is_stripped = debug.is_none() && own.symbol_table().is_none();
        let section = |name| own.section_by_name(name).and_then(|it| Some((it.address(), it.data().ok()?)));
        let stubs = own.sections().filter(|it| it.name().is_ok_and(|name| name.starts_with(".plt")));
        Ok(Self {
            file_name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            table: SymbolTable::of([own].into_iter().chain(&debug)),
            dwarf,
            unwinding: section(".eh_frame_hdr").zip(section(".eh_frame")).map(Into::into),
            complaint: complaint.or(is_stripped.then(|| "it is stripped".into())),
            is_stripped,
            stubs: stubs.map(|it| it.address()..it.address().saturating_add(it.size())).collect(),
            _images: images,
        })
    }

    /// Why some of its functions have had no names, or no lines.
    pub fn complaint(&self) -> Option<String> {
        let missing = self.dwarf.as_ref().and_then(Dwarf::missing_part);
        self.complaint.clone().or(missing.map(|it| format!("its debug file {} is not there", it.display())))
    }

    /// Whether only its exported functions have names.
    pub fn is_stripped(&self) -> bool {
        self.is_stripped
    }

    /// The symbol and the size of the function that starts at this address.
    pub fn function_at(&self, address: u64) -> Option<(&str, u64)> {
        self.table.symbol(address).filter(|it| it.start == address).map(|it| (it.name, it.size))
    }

    /// The function at this address, and then those inlined into it. There is at least one.
    pub fn functions(&mut self, address: u64) -> Vec<Function> {
        let found = self.dwarf.as_mut().map(|it| it.find(address)).transpose();
        let (frames, inlined) =
            found.map_err(|error| self.complaint = Some(damaged(error))).ok().flatten().unwrap_or_default();
        let (symbol, mut functions) = (self.table.symbol(address).map(|it| it.name), Vec::<Function>::new());
        let others = [self.table.mangled_names(), &inlined];
        for (depth, frame) in frames.into_iter().enumerate() {
            let mangled = symbol.filter(|_| depth == 0).or(frame.name.as_deref());
            let name =
                mangled.map(|it| naming::name(it, frame.declaration.as_deref().unwrap_or_default(), others));
            let function = name.map_or_else(|| self.unnamed(address), Function::named);
            // Clang inlines a construct's body into a function of the same name.
            functions.pop_if(|it| it.name == function.name && it.name.contains("{omp"));
            functions.push(Function { file: frame.file, line: frame.line, ..function });
        }
        if functions.is_empty() {
            functions.push(
                symbol.map_or_else(
                    || self.unnamed(address),
                    |it| Function::named(naming::name(it, &[], others)),
                ),
            );
        }
        functions
    }

    fn unnamed(&self, address: u64) -> Function {
        if self.stubs.iter().any(|it| it.contains(&address)) {
            return Function::named(format!("{}@plt", self.file_name));
        }
        Function::unnamed(&self.file_name, self.start_of(address).unwrap_or(address))
    }

    /// Where the function starts, by the tables that even a stripped binary keeps.
    fn start_of(&self, address: u64) -> Option<u64> {
        let [index, frames] = self.unwinding?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.0).set_eh_frame(frames.0);
        let (index, frames) = (
            EhFrameHdr::new(index.1, LittleEndian).parse(&bases, 8).ok()?,
            EhFrame::new(frames.1, LittleEndian),
        );
        Some(
            index
                .table()?
                .fde_for_address(&frames, &bases, address, EhFrame::cie_from_offset)
                .ok()?
                .initial_address(),
        )
    }
}

fn damaged(error: addr2line::gimli::Error) -> String {
    format!("its debug information is damaged: {error}")
}

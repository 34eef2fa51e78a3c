//! An ELF file that could be loaded here, or why it is none.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader};
use object::{
    Architecture, FileKind, LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SectionKind, elf,
};

pub(crate) type Elf<'a> = ElfFile64<'a, LE>;

const OWN: Architecture =
    if cfg!(target_arch = "x86_64") { Architecture::X86_64 } else { Architecture::Aarch64 };

/// Why nothing of a file can be patched. It reads as what follows the file's name.
#[derive(Debug)]
pub struct Unfit(String);

impl Unfit {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub(crate) fn damaged(error: impl fmt::Display) -> Self {
        Self(format!("is damaged: {error}"))
    }
}

impl fmt::Display for Unfit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl From<io::Error> for Unfit {
    fn from(error: io::Error) -> Self {
        Self(format!("cannot be read: {error}"))
    }
}

impl From<object::Error> for Unfit {
    fn from(error: object::Error) -> Self {
        Self::damaged(error)
    }
}

/// A dynamically linked program or a shared library, for this CPU.
pub struct Binary {
    path: PathBuf,
    pub(crate) bytes: memmap2::Mmap,
    /// The loader that a program names.
    pub interpreter: Option<String>,
    /// The libraries that it names.
    pub needed: Vec<String>,
    /// Whether it is meant to be started. A few libraries have a loader too.
    pub is_program: bool,
    /// Whether it calls `__gmon_start__` before its constructors.
    pub announces_start: bool,
}

impl Binary {
    /// Opens and checks it.
    #[allow(unsafe_code)]
    pub fn open(path: &Path) -> Result<Self, Unfit> {
        if !path.metadata()?.is_file() {
            return Err(Unfit::new("is no file"));
        }
        // SAFETY: linkers and installers replace a program's files, and do not change them in place.
        let bytes = unsafe { memmap2::Mmap::map(&File::open(path)?) }?;
        check_kind(&bytes)?;
        let file = Elf::parse(&bytes[..])?;
        if file.architecture() != OWN {
            return Err(for_another_cpu(file.architecture()));
        }
        if ![elf::ET_EXEC, elf::ET_DYN].contains(&file.elf_header().e_type(LE)) {
            return Err(Unfit::new("is neither a program nor a shared library"));
        }
        let mut interpreter = None;
        for segment in file.elf_program_headers() {
            segment
                .data(LE, &bytes[..])
                .map_err(|()| Unfit::damaged("it ends in the middle of a segment"))?;
            interpreter = interpreter.or(segment.interpreter(LE, &bytes[..])?.map(text));
        }
        if file.elf_section_table().is_empty() {
            return Err(Unfit::new("has no table of sections, so its functions cannot be found"));
        }
        let dynamic = file.elf_dynamic_table()?;
        let with_tag = |tag| dynamic.iter().filter(move |it| it.tag == tag);
        let needed =
            with_tag(elf::DT_NEEDED).map(|it| dynamic.string(it).map(text)).collect::<Result<_, _>>()?;
        let is_program = file.elf_header().e_type(LE) == elf::ET_EXEC
            || with_tag(elf::DT_FLAGS_1).any(|it| it.val & elf::DF_1_PIE.0 != 0)
            || interpreter.is_some() && with_tag(elf::DT_SONAME).next().is_none();
        if dynamic.is_empty() || is_program && interpreter.is_none() {
            return Err(Unfit::new("is statically linked, so it loads no library that could patch it"));
        }
        let announces_start =
            file.dynamic_symbols().any(|it| it.is_undefined() && it.name() == Ok("__gmon_start__"));
        Ok(Self { path: path.canonicalize()?, bytes, interpreter, needed, is_program, announces_start })
    }

    /// Its path without any link.
    pub fn real_path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn parse(&self) -> Result<Elf<'_>, Unfit> {
        Ok(Elf::parse(&self.bytes[..])?)
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn for_another_cpu(architecture: Architecture) -> Unfit {
    let name = |it: Architecture| format!("{it:?}").to_lowercase();
    Unfit(format!("is for another CPU ({}), and this omnitrace is for {}", name(architecture), name(OWN)))
}

fn check_kind(bytes: &[u8]) -> Result<(), Unfit> {
    if let Some(rest) = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).strip_prefix(b"#!") {
        let line = text(rest[..rest.len().min(200)].split(|&it| it == b'\n').next().unwrap_or_default());
        return Err(Unfit(format!("is a script for {}, and has no machine code of its own", line.trim())));
    }
    if !bytes.starts_with(&elf::ELFMAG) {
        return Err(Unfit::new(if bytes.is_empty() { "is empty" } else { "is no ELF file" }));
    }
    let architecture = object::File::parse(bytes)?.architecture();
    let is_ours = FileKind::parse(bytes)? == FileKind::Elf64 && architecture == OWN;
    if is_ours { Ok(()) } else { Err(for_another_cpu(architecture)) }
}

/// What the loader maps of a file, by address.
pub(crate) struct Image<'a> {
    segments: Vec<(u64, &'a [u8])>,
    /// The sections of code, in order, without the procedure linkage tables.
    pub code: Vec<Range<u64>>,
}

impl<'a> Image<'a> {
    pub fn of(file: &Elf<'a>) -> Result<Self, Unfit> {
        let loaded = file.elf_program_headers().iter().filter(|it| it.p_type(LE) == elf::PT_LOAD);
        let segments = loaded.clone().filter_map(|it| Some((it.p_vaddr(LE), it.data(LE, file.data()).ok()?)));
        let range = |start: u64, size| start..start.saturating_add(size);
        let is_stubs = |name: &str| name.starts_with(".plt") || name == ".iplt";
        let sections =
            file.sections().filter(|it| it.kind() == SectionKind::Text && !it.name().is_ok_and(is_stubs));
        let mut code =
            Vec::from_iter(sections.map(|it| range(it.address(), it.size())).filter(|it| !it.is_empty()));
        code.sort_by_key(|it| it.start);
        let executable = loaded.filter(|it| it.p_flags(LE).contains(elf::PF_X));
        let mapped = Vec::from_iter(executable.map(|it| range(it.p_vaddr(LE), it.p_filesz(LE))));
        let is_mapped = |it: &Range<u64>| mapped.iter().any(|all| all.start <= it.start && it.end <= all.end);
        let image = Self { segments: segments.collect(), code };
        let span = image.span();
        if !image.code.iter().all(is_mapped) || span.end >> 48 != 0 || span.end - span.start > 1 << 31 {
            return Err(Unfit::damaged("its sections of code are not where it is loaded"));
        }
        Ok(image)
    }

    /// From the first byte of code to the last.
    pub fn span(&self) -> Range<u64> {
        self.code.first().map_or(0, |it| it.start)..self.code.iter().map(|it| it.end).max().unwrap_or(0)
    }

    /// The section of code that holds this address.
    pub fn section(&self, address: u64) -> Option<&Range<u64>> {
        self.code[..self.code.partition_point(|it| it.start <= address)]
            .last()
            .filter(|it| it.contains(&address))
    }

    /// From this address to the end of its segment; empty if it is in none.
    pub fn from(&self, address: u64) -> &'a [u8] {
        let rest = |&(start, bytes): &(u64, &'a [u8])| bytes.get(address.checked_sub(start)? as usize..);
        self.segments.iter().filter_map(rest).find(|it| !it.is_empty()).unwrap_or_default()
    }

    pub fn bytes(&self, range: Range<u64>) -> &'a [u8] {
        let rest = self.from(range.start);
        &rest[..rest.len().min(range.end.saturating_sub(range.start) as usize)]
    }
}

/// A word that the loader fills in.
pub(crate) struct Relocation<'a> {
    pub slot: u64,
    /// Empty for an address in the file itself, which is then the addend.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub symbol: &'a str,
    pub addend: u64,
    pub is_resolver: bool,
}

pub(crate) fn relocations<'a>(file: &'a Elf<'a>) -> impl Iterator<Item = Relocation<'a>> {
    let indirect =
        if cfg!(target_arch = "x86_64") { elf::R_X86_64_IRELATIVE } else { elf::R_AARCH64_IRELATIVE };
    let loaded = file.elf_section_table().iter().filter(|it| it.sh_addr(LE) != 0);
    let symbols = file.elf_dynamic_symbol_table();
    loaded.filter_map(|it| it.rela(LE, file.data()).ok()?).flat_map(|it| it.0).map(move |it| {
        let index = object::SymbolIndex(it.r_sym(LE, false) as usize);
        let name =
            (index.0 != 0).then(|| symbols.symbol_name(LE, symbols.symbol(index).ok()?).ok()).flatten();
        Relocation {
            slot: it.r_offset.get(LE),
            symbol: name.and_then(|it| str::from_utf8(it).ok()).unwrap_or_default(),
            addend: it.r_addend.get(LE) as u64,
            is_resolver: it.r_type(LE, false) == indirect,
        }
    })
}

/// The addresses of the functions that choose among others as symbols are bound.
pub(crate) fn resolvers<'a>(file: &'a Elf<'a>) -> impl Iterator<Item = u64> {
    let named = file.dynamic_symbols().filter(|it| it.elf_symbol().st_type() == elf::STT_GNU_IFUNC);
    named.map(|it| it.address()).chain(relocations(file).filter(|it| it.is_resolver).map(|it| it.addend))
}

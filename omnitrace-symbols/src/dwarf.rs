//! A file's DWARF, with the parts that were split off into `.dwo` files or a `.dwp` package.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::gimli::{self, DwarfPackage, EndianSlice, LittleEndian, Section, SectionId};
use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use rustc_hash::FxHashMap;

use crate::declarations::{Declaration, Outline, Slice};
use crate::folders::Folders;
use crate::images::{self, Elf, Images};

type Sections = gimli::Dwarf<Slice>;

/// One function at an address, and where in its source that address is.
pub struct Inlined {
    /// Mangled, if the compiler has said how.
    pub name: Option<String>,
    pub declaration: Option<Declaration>,
    pub file: String,
    pub line: u32,
}

/// The functions at an address from the outermost, and the mangled names of all that their unit has inlined, in order.
pub type Found = (Vec<Inlined>, Arc<[&'static str]>);

pub struct Dwarf {
    context: Context<Slice>,
    /// By the address of each unit's bytes.
    outlines: FxHashMap<(usize, usize), Outline>,
    split: SplitFiles,
}

struct SplitFiles {
    binary: PathBuf,
    folders: Arc<Folders>,
    package: Option<DwarfPackage<Slice>>,
    /// The first that could not be had.
    missing: Option<PathBuf>,
    images: Images,
}

fn section(elf: &Elf, name: Option<&str>, images: &mut Images) -> gimli::Result<Slice> {
    let bytes = name.map_or(Ok(&[][..]), |name| images.section(elf, name));
    Ok(EndianSlice::new(bytes.map_err(|_| gimli::Error::Io)?, LittleEndian))
}

fn path(text: Slice) -> &'static Path {
    OsStr::from_bytes(text.slice()).as_ref()
}

impl Dwarf {
    pub fn read(
        elf: &Elf,
        supplement: Option<&Elf>,
        binary: &Path,
        folders: &Arc<Folders>,
    ) -> gimli::Result<Self> {
        let mut images = Images::default();
        // These are large, and say only where variables are.
        let wanted = |id: SectionId| {
            (![SectionId::DebugLoc, SectionId::DebugLocLists].contains(&id)).then(|| id.name())
        };
        let mut sections = Sections::load(|id| section(elf, wanted(id), &mut images))?;
        if let Some(supplement) = supplement {
            sections.load_sup(|id| section(supplement, wanted(id), &mut images))?;
        }
        let mut package = binary.as_os_str().to_owned();
        package.push(".dwp");
        let package = PathBuf::from(package);
        let package = folders.named_like(&package).chain([package.clone()]).find_map(|it| {
            let elf = images.map(&it).and_then(images::parse).ok()?;
            DwarfPackage::load(
                |id| section(&elf, id.dwo_name(), &mut images),
                EndianSlice::new(&[], LittleEndian),
            )
            .ok()
        });
        let split =
            SplitFiles { binary: binary.into(), folders: folders.clone(), package, missing: None, images };
        Ok(Self { context: Context::from_dwarf(sections)?, outlines: FxHashMap::default(), split })
    }

    pub fn missing_part(&self) -> Option<&Path> {
        self.split.missing.as_deref()
    }

    pub fn find(&mut self, address: u64) -> gimli::Result<Found> {
        let mut frames = self.split.complete(self.context.find_frames(address))?;
        let unit = self.split.complete(self.context.find_dwarf_and_unit(address));
        let outline = unit.map(|unit| {
            let place = unit.dwarf.debug_info.reader().as_ptr().addr();
            (
                unit,
                &*self.outlines.entry((place, unit.header.offset().0)).or_insert_with(|| Outline::of(unit)),
            )
        });
        let mut found = Vec::new();
        while let Some(frame) = frames.next()? {
            let location = frame.location.as_ref();
            found.push(Inlined {
                name: frame.function.and_then(|it| Some(it.raw_name().ok()?.into_owned())),
                declaration: outline
                    .zip(frame.dw_die_offset)
                    .and_then(|((unit, it), at)| it.declaration(unit, at)),
                file: location.and_then(|it| it.file).unwrap_or_default().into(),
                line: location.and_then(|it| it.line).unwrap_or(0),
            });
        }
        found.reverse();
        Ok((found, outline.map(|it| it.1.inlined.clone()).unwrap_or_default()))
    }
}

impl SplitFiles {
    fn complete<L: LookupContinuation<Buf = Slice>>(&mut self, mut lookup: LookupResult<L>) -> L::Output {
        loop {
            match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    lookup = continuation.resume(self.load(&load).map(Arc::new))
                }
            }
        }
    }

    fn load(&mut self, wanted: &SplitDwarfLoad<Slice>) -> Option<Sections> {
        if let Some(packed) =
            self.package.as_ref().and_then(|it| it.find_cu(wanted.dwo_id, &wanted.parent).ok()?)
        {
            return Some(packed);
        }
        let named = wanted.comp_dir.map_or(Path::new(""), path).join(path(wanted.path?));
        let beside = self.binary.with_file_name(named.file_name()?);
        let found =
            [named.clone(), beside].into_iter().chain(self.folders.named_like(&named)).find_map(|it| {
                let elf = self.images.map(&it).and_then(images::parse).ok()?;
                let mut sections =
                    Sections::load(|id| section(&elf, id.dwo_name(), &mut self.images)).ok()?;
                sections.make_dwo(&wanted.parent);
                let unit = sections.unit(sections.units().next().ok()??).ok()?;
                (unit.dwo_id == Some(wanted.dwo_id)).then_some(sections)
            });
        self.missing = self.missing.take().or(found.is_none().then_some(named));
        found
    }
}

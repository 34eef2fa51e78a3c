//! Finds what has been split off from a binary, in the places where gdb looks and in the user's folders.

use std::ffi::OsStr;
use std::io::{self, ErrorKind::*};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;

use crate::folders::Folders;
use crate::images::{self, Elf, Images, build_id, hex};

const SYSTEM: &str = "/usr/lib/debug";

#[derive(Default)]
pub struct Found {
    pub elf: Option<Elf>,
    pub path: Option<PathBuf>,
    /// Why there is no whole debug file, although the binary names one or one was there.
    pub complaint: Option<String>,
}

fn by_build_id(id: &str, folders: &Folders) -> Vec<PathBuf> {
    let system = id
        .split_at_checked(2)
        .map(|(folder, file)| format!("{SYSTEM}/.build-id/{folder}/{file}.debug").into());
    folders.with_build_id(id).iter().cloned().chain(system).collect()
}

pub fn has_dwarf(elf: &Elf) -> bool {
    elf.section_by_name(".debug_info").is_some()
}

/// Fails if a file cannot be read just now, since the names would then be worse than those of the next try.
pub fn find(own: &Elf, path: &Path, folders: &Folders, images: &mut Images) -> io::Result<Found> {
    if has_dwarf(own) {
        return Ok(Found::default());
    }
    let (id, link, folder) =
        (build_id(own), own.gnu_debuglink().ok().flatten(), path.parent().unwrap_or(path));
    let (mut candidates, mut found) = (by_build_id(&id, folders), Found::default());
    if let Some(name) = link.map(|it| Path::new(OsStr::from_bytes(it.0))) {
        let below_system = Path::new(SYSTEM).join(folder.strip_prefix("/").unwrap_or(folder));
        let beside = [folder.into(), folder.join(".debug"), below_system].map(|it| it.join(name));
        candidates.extend(beside.into_iter().chain(folders.named_like(name)));
        found.complaint = Some(format!("its debug file {} is not there", name.display()));
    }
    for candidate in candidates.into_iter().filter(|it| it != path) {
        let fault = match images.map(&candidate).and_then(|bytes| Ok((bytes, images::parse(bytes)?))) {
            Ok((_, elf)) if build_id(&elf) != id => "it is of another build".into(),
            Ok((bytes, _)) if id.is_empty() && link.is_some_and(|it| it.1 != crc32fast::hash(bytes)) => {
                "it is of another build".into()
            }
            Ok((_, elf)) if has_dwarf(&elf) => {
                return Ok(Found { elf: Some(elf), path: Some(candidate), complaint: None });
            }
            Ok((_, elf)) => {
                found.elf = found.elf.or(Some(elf).filter(|it| it.symbol_table().is_some()));
                continue;
            }
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => continue,
            Err(error) if matches!(error.kind(), InvalidData | PermissionDenied) => error.to_string(),
            Err(error) => return Err(error),
        };
        found.complaint = Some(format!("its debug file {} cannot be used: {fault}", candidate.display()));
    }
    Ok(Found { elf: found.elf.or_else(|| embedded(own, images)), ..found })
}

/// MiniDebugInfo: the symbols of a stripped binary, in a compressed ELF file inside it.
fn embedded(own: &Elf, images: &mut Images) -> Option<Elf> {
    let (mut packed, mut bytes) = (images.section(own, ".gnu_debugdata").ok()?, Vec::new());
    lzma_rs::xz_decompress(&mut packed, &mut bytes).ok()?;
    images::parse(images.keep(bytes)).ok()
}

/// The file to which `dwz` has moved what several debug files have in common.
pub fn supplement(elf: &Elf, path: &Path, folders: &Folders, images: &mut Images) -> Option<Elf> {
    let (name, id) = elf.gnu_debugaltlink().ok()??;
    let (named, id) = (path.with_file_name(OsStr::from_bytes(name)), hex(id));
    let mut candidates = [named].into_iter().chain(by_build_id(&id, folders));
    candidates.find_map(|it| images.map(&it).and_then(images::parse).ok().filter(|it| build_id(it) == id))
}

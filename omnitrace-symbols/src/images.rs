//! The bytes of files and of unpacked sections, for as long as something that was parsed from them lives.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind::InvalidData};
use std::ops::Deref;
use std::path::Path;

use object::{Object, ObjectSection};

/// A parsed file. It is not really for ever: see [`Images`].
pub type Elf = object::File<'static>;

/// What it gives out is marked `'static`, and is valid only while this lives. So none of that leaves the crate, and a
/// structure that holds both declares this last.
#[derive(Default)]
pub struct Images(Vec<Box<dyn Deref<Target = [u8]> + Send>>);

/// A file's build id in hexadecimal; empty if it has none.
pub fn build_id<'a>(elf: &impl Object<'a>) -> String {
    hex(elf.build_id().ok().flatten().unwrap_or_default())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn parse(bytes: &'static [u8]) -> io::Result<Elf> {
    object::File::parse(bytes).map_err(|_| io::Error::new(InvalidData, "it is no ELF file, or a damaged one"))
}

impl Images {
    pub fn keep(&mut self, bytes: impl Deref<Target = [u8]> + Send + 'static) -> &'static [u8] {
        self.0.push(Box::new(bytes));
        // SAFETY: the bytes do not move with their box, which stays until this is dropped.
        unsafe { &*std::ptr::from_ref::<[u8]>(&self.0[self.0.len() - 1]) }
    }

    pub fn map(&mut self, path: &Path) -> io::Result<&'static [u8]> {
        // A journal can name anything, and a pipe would never answer.
        if !path.metadata()?.is_file() {
            return Err(io::Error::new(InvalidData, "it is no file"));
        }
        // SAFETY: linkers and installers replace a program's files, and do not change them in place.
        Ok(self.keep(unsafe { memmap2::Mmap::map(&File::open(path)?) }?))
    }

    /// A section, unpacked if it is compressed; empty if there is none.
    pub fn section(&mut self, elf: &Elf, name: &str) -> object::Result<&'static [u8]> {
        Ok(match elf.section_by_name(name).map(|it| it.uncompressed_data()).transpose()? {
            Some(Cow::Borrowed(bytes)) => bytes,
            Some(Cow::Owned(bytes)) => self.keep(bytes),
            None => &[],
        })
    }
}

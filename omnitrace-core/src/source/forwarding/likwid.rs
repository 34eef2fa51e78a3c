//! LIKWID's marker interface, for a program under `likwid-perfctr -m`.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::with_exposed_provenance;

use omnitrace_recorder::chain::Chain;
use omnitrace_sys::profilers::likwid;

use super::tool::{Takes, Tool, call};
use crate::component::Tag;

/// It adds the number of an event group to a tag, in a buffer of 100 bytes.
const TAG_BYTES: usize = 90;

pub struct Likwid;

impl Tool for Likwid {
    const LABEL: &'static str = "likwid_marker";
    const DESCRIPTION: &'static str = "Has LIKWID read its counters around each region.";
    const TAG: Tag = Tag::Likwid;
    const TAKES: Takes = Takes::NoRecursion;

    fn load() -> Result<(), String> {
        likwid::api()?;
        let unset = "LIKWID_FILEPATH is not set; run the program under `likwid-perfctr -m`";
        std::env::var_os("LIKWID_FILEPATH").map(drop).ok_or(unset.into())
    }

    fn start_process(_: &Path) -> Result<(), String> {
        call!(likwid::likwid_markerInit());
        Ok(())
    }

    fn start_thread() {
        call!(likwid::likwid_markerThreadInit());
    }

    /// Its file of results is split at white space. Names that give one tag are one region.
    fn define(name: &CStr) -> usize {
        static TAGS: Chain<CString> = Chain::new();
        let bytes = name.to_bytes().iter().map(|&it| if it.is_ascii_whitespace() { b'_' } else { it });
        let tag = CString::new(Vec::from_iter(bytes.take(TAG_BYTES))).unwrap_or_default();
        let tag = TAGS.find_or_add(|known| *known == tag, |_| tag.clone()).as_ptr();
        call!(likwid::likwid_markerRegisterRegion(tag));
        tag.expose_provenance()
    }

    fn begin(name: usize) {
        call!(likwid::likwid_markerStartRegion(with_exposed_provenance(name)));
    }

    fn end(name: usize) {
        call!(likwid::likwid_markerStopRegion(with_exposed_provenance(name)));
    }

    /// Only this writes the results.
    fn end_process() {
        call!(likwid::likwid_markerClose());
    }
}

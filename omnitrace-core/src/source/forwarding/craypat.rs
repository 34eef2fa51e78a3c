//! CrayPat.

use std::ffi::{CStr, CString, c_int};
use std::ptr::{from_ref, with_exposed_provenance};

use omnitrace_recorder::chain::Chain;
use omnitrace_sys::profilers::craypat;

use super::tool::{Takes, Tool, call};
use crate::component::Tag;

/// A region's id must be positive, the same on all threads, and not open already.
struct Region(c_int, CString);

fn region(name: usize) -> &'static Region {
    // SAFETY: the number is from `define`, whose regions are never freed.
    unsafe { &*with_exposed_provenance(name) }
}

pub struct Regions;

impl Tool for Regions {
    const LABEL: &'static str = "craypat_region";
    const DESCRIPTION: &'static str = "Sends each region to CrayPat.";
    const TAG: Tag = Tag::Craypat;
    const TAKES: Takes = Takes::NoRecursion;

    fn load() -> Result<(), String> {
        craypat::api().map(drop)
    }

    fn define(name: &CStr) -> usize {
        static REGIONS: Chain<Region> = Chain::new();
        let region =
            REGIONS.find_or_add(|it| *it.1 == *name, |index| Region(index as c_int + 1, name.into()));
        from_ref(region).expose_provenance()
    }

    fn begin(name: usize) {
        let Region(id, label) = region(name);
        call!(craypat::PAT_region_begin(*id, label.as_ptr()));
    }

    fn end(name: usize) {
        call!(craypat::PAT_region_end(region(name).0));
    }
}

pub struct Record;

impl Tool for Record {
    const LABEL: &'static str = "craypat_record";
    const DESCRIPTION: &'static str = "Has CrayPat record a thread only while it is in a region.";
    const TAG: Tag = Tag::Craypat;
    const TAKES: Takes = Takes::Outermost;

    fn load() -> Result<(), String> {
        Regions::load()
    }

    fn begin(_: usize) {
        call!(craypat::PAT_record(1));
    }

    fn end(_: usize) {
        call!(craypat::PAT_record(0));
    }
}

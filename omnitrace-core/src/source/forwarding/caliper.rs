//! Caliper. Its own settings, such as `CALI_CONFIG`, say what it makes of the regions.

use std::path::Path;
use std::ptr::with_exposed_provenance;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_sys::profilers::caliper::{self, CALI_ATTR_NESTED, CALI_ATTR_SCOPE_THREAD, CALI_TYPE_STRING};

use super::tool::{Tool, call};
use crate::component::Tag;

static ATTRIBUTE: AtomicU64 = AtomicU64::new(0);

pub struct Caliper;

impl Tool for Caliper {
    const LABEL: &'static str = "caliper_marker";
    const DESCRIPTION: &'static str = "Sends each region to Caliper.";
    const TAG: Tag = Tag::Caliper;

    fn load() -> Result<(), String> {
        caliper::api().map(drop)
    }

    fn start_process(_: &Path) -> Result<(), String> {
        let (name, properties) = (c"timemory".as_ptr(), CALI_ATTR_NESTED | CALI_ATTR_SCOPE_THREAD);
        call!(caliper::cali_init());
        let attribute = call!(caliper::cali_create_attribute(name, CALI_TYPE_STRING, properties));
        ATTRIBUTE
            .store(attribute.filter(|&it| it != u64::MAX).ok_or("Caliper refuses its attribute")?, Relaxed);
        Ok(())
    }

    fn begin(name: usize) {
        call!(caliper::cali_begin_string(ATTRIBUTE.load(Relaxed), with_exposed_provenance(name)));
    }

    fn end(name: usize) {
        call!(caliper::cali_safe_end_string(ATTRIBUTE.load(Relaxed), with_exposed_provenance(name)));
    }
}

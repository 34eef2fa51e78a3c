//! Linaro's MAP, which was Allinea's.

use omnitrace_sys::profilers::map;

use super::tool::{Busy, Takes, Tool, call};
use crate::component::Tag;

static BUSY: Busy = Busy::new();

pub struct Map;

impl Tool for Map {
    const LABEL: &'static str = "allinea_map";
    const DESCRIPTION: &'static str = "Has MAP sample only while some thread is in a region.";
    const TAG: Tag = Tag::Allinea;
    const TAKES: Takes = Takes::Outermost;

    fn load() -> Result<(), String> {
        map::api().map(drop)
    }

    fn begin(_: usize) {
        BUSY.enter(|| _ = call!(map::allinea_start_sampling()));
    }

    fn end(_: usize) {
        BUSY.leave(|| _ = call!(map::allinea_stop_sampling()));
    }
}

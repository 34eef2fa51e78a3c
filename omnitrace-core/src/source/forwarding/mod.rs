//! Components that hand each region on to another profiler.
//!
//! To add one, write a module that implements [`Tool`](tool::Tool), and name it below. `relay` gives every tool the
//! order that they all need.

#![allow(unsafe_code)]

mod caliper;
mod collector;
mod craypat;
mod gperftools;
mod likwid;
mod map;
mod relay;
mod tau;
mod tool;
mod vtune;

use std::path::Path;

use omnitrace_recorder::os::NewChild;

use self::relay::entry;
use super::interface::Source;
use crate::component::catalog::Entry;

pub struct Forwarding;

impl Source for Forwarding {
    fn components(&self) -> Vec<&'static Entry> {
        vec![
            entry::<vtune::Tasks>(),
            entry::<vtune::Events>(),
            entry::<vtune::Frames>(),
            entry::<vtune::Profiler>(),
            entry::<caliper::Caliper>(),
            entry::<tau::Tau>(),
            entry::<likwid::Likwid>(),
            entry::<gperftools::CpuProfiler>(),
            entry::<craypat::Regions>(),
            entry::<craypat::Record>(),
            entry::<map::Map>(),
        ]
    }

    fn recording_starts(&self, journal: &Path, is_new: bool) {
        relay::recording_starts(journal, is_new);
    }

    fn forked(&self, child: NewChild) {
        relay::forked(child);
        gperftools::forked();
    }
}

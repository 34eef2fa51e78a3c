//! The components that send regions to the vendors' tools. Their types are in every build, and the GPU source does
//! their work.

use crate::component::{Component, Tag};
#[cfg(all(records, feature = "gpu"))]
use crate::source::gpu::outgoing;

macro_rules! markers {
    ($(#[doc = $about:literal] $name:ident = $label:literal, $tag:ident, $vendor:ident;)+) => {$(
        #[doc = concat!("`", $label, "`:", $about)]
        #[derive(Debug)]
        pub struct $name(());

        impl Component for $name {
            const LABEL: &'static str = $label;
            const DESCRIPTION: &'static str = $about.trim_ascii();
            const TAGS: &'static [Tag] = &[Tag::Gpu, Tag::Decorator, Tag::$tag, Tag::Timemory, Tag::SupportsLinux];

            fn start() -> Self {
                Self::start_region("")
            }

            fn start_region(_name: &str) -> Self {
                #[cfg(all(records, feature = "gpu"))]
                outgoing::push(outgoing::$vendor(), _name);
                Self(())
            }

            fn stop(self) -> Option<f64> {
                #[cfg(all(records, feature = "gpu"))]
                outgoing::pop(outgoing::$vendor());
                None
            }

            fn availability() -> Result<(), String> {
                #[cfg(all(records, feature = "gpu"))]
                return outgoing::$vendor().map(drop);
                #[cfg(not(all(records, feature = "gpu")))]
                Err("this build of omnitrace lacks the feature `gpu`".into())
            }
        }
    )+};
}

markers! {
    /// Sends each region to other tools as a ROCTx range.
    RoctxMarker = "roctx_marker", Rocm, roctx;
    /// Sends each region to other tools as an NVTX range.
    NvtxMarker = "nvtx_marker", Nvidia, nvtx;
}

//! The traits that the public types have. Losing one would break a user's build.

use std::alloc::{GlobalAlloc, System};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::UnwindSafe;

use omnitrace::component::{CountingAllocator, DataTracker, Merge, Readings, Tag};
use omnitrace::gauge::Tracks;
use omnitrace::{Builder, CallTree, Error, Flow, Node, Region, Run, Session, Span};

macro_rules! have {
    ($($($type:ty),+ => [$($bounds:tt)+];)+) => {$({
        fn has<T: $($bounds)+ + Debug + Unpin + 'static>() {}
        $(has::<$type>();)+
    })+};
}

pub fn hold() {
    have! {
        Region => [UnwindSafe];
        Session, Span, Flow, DataTracker => [Send + Sync + UnwindSafe];
        Builder, Node => [Clone + Send + Sync + UnwindSafe];
        Run, CallTree => [Clone + Default + Send + Sync + UnwindSafe];
        Error => [std::error::Error + Clone + Eq + Send + Sync];
        Readings => [Clone + Display + Send + Sync];
        Merge => [Copy + Eq + Send + Sync];
        Tag => [Copy + Eq + Hash + Send + Sync];
        Tracks => [Send];
        CountingAllocator, CountingAllocator<CountingAllocator<System>> => [GlobalAlloc + Default + Sync];
    }
    #[cfg(feature = "tracing")]
    have! { omnitrace::tracing::Layer => [Default + Send + Sync]; }
    #[cfg(feature = "criterion")]
    have! { omnitrace::criterion::Profiler => [Default + Send + Sync]; }
}

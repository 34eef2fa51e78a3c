//! `libomnitrace-preload.so`: wrappers around other people's functions. Only `omnitrace run` loads it.
//!
//! It records through the recorder in `libomnitrace.so`, as any other copy of the SDK does.

#![cfg(target_os = "linux")]
#![allow(unsafe_code, non_snake_case)]

mod dynamic;
mod functions;
mod jump;
mod kokkos;
mod loading;
mod lookups;
mod mpi;
mod next;
mod region;
mod rocprofiler;
mod roctx;
mod scope;
mod stacks;
mod threads;
mod waits;

use omnitrace_core::foreign::{self, Order};

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn start() {
        foreign::protect_host(|| {
            functions::prepare();
            let settings = foreign::settings();
            stacks::start(settings.use_sampling);
            region::choose(&settings);
            mpi::turn_on(settings.use_mpip);
            roctx::turn_on(settings.use_roctx);
            lookups::clear_weak_references();
            kokkos::give_way();
            loading::has_new_runtime();
            waits::start(&settings);
            foreign::order(Order::Loaded);
            threads::start(settings.trace_thread_join);
            functions::start();
        });
    }
    start
};

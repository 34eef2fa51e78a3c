//! System calls, and the care that keeps them from being felt by the host.

#![allow(unsafe_code)]

pub mod call_frame;
mod deadline;
mod descriptor;
mod files;
mod forking;
mod hooks;
mod host;
mod idle;
mod kernel;
mod locks;
pub mod maps;
mod objects;
mod own_stack;
mod per_thread;
mod private_files;
mod reading;
pub mod sanitizers;
mod stderr;
pub mod tasks;
pub mod tls;
mod turns;
mod watchdog;
mod worker;

pub use deadline::Deadline;
pub use descriptor::{Descriptor, FileLock, KeptFile};
pub use files::{create_private, free_bytes, map_memory, map_reserved, suits_mapping};
pub use forking::{NewChild, WipedPage, claim_process, forks, in_each_child, is_unknown_child};
pub use hooks::{at_exit, at_thread_end, time_before_exit_ns};
pub use host::{Protection, is_our_work, protect_host, uncancellable, with_file_io};
pub use idle::IdleTime;
pub use kernel::{allowed_cpus, clock_ns, cpu_mask, page_size, thread_name, tid};
pub use locks::{ForkInheritance, ForkMutex, lock};
pub use objects::for_each_object;
pub use own_stack::{OwnStack, with_room};
pub use per_thread::PerThread;
pub use private_files::{PrivateFiles, with_private_files};
pub use reading::{KernelFile, read_trimmed};
pub use stderr::{print, say, say_for_job, speak_with_job};
pub use tasks::only_workers_are_left;
pub use watchdog::{STANDSTILL, Unfinished, unless_stuck};
pub use worker::Worker;

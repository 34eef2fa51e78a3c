//! MPI's calls, for any implementation and with none of their headers.
//!
//! [`table`] lists the calls, and says of each what its parameters are and what it does. Every argument is a pointer or
//! an integer, so all are handed on as words, whatever a handle is. The `PMPI_` names are wrapped too, since the
//! Fortran bindings call those.
//!
//! A call is a region, with the facts of `omnitrace_journal::format::fact` on its end. Facts need the layout of a
//! status and the values of some constants, which [`abi`] knows for Open MPI and for the MPICH family. We call
//! only functions that answer from the process's own memory.

mod abi;
mod actions;
mod call;
mod collectives;
mod communicators;
mod completion;
mod construction;
mod export;
mod function;
mod library;
mod lifetime;
mod messages;
mod polling;
mod requests;
mod signature;
mod state;
mod table;
mod traffic;
mod transfers;
mod wrapper;

pub use wrapper::{is_in_call, turn_on};

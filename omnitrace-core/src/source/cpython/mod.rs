//! Reads the frames of a CPython in this process, without its lock and without changing it.
//!
//! A thread may be interrupted anywhere, so nothing that is read is trusted: each word comes through a
//! [`Reader`](super::memory::Reader), and each object must have the type that it should. Only finding the interpreter
//! allocates or locks.
//!
//! | Module | Job |
//! |---|---|
//! | `caller` | The line of the user's that the calling thread is in |
//! | `frames` | A thread's state, and its frames with their places on the native stack |
//! | `code`, `lines` | The name, the file and the line of a frame |
//! | `interpreter`, `exports` | Finds it among the loaded objects |
//! | `layout` | Where each version keeps what |

#![allow(unsafe_code)]
#![cfg_attr(not(feature = "sampling"), allow(dead_code))]

pub mod caller;
pub mod code;
mod exports;
pub mod frames;
pub mod interpreter;
mod layout;
mod lines;

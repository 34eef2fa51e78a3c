//! The functions that other runtimes and compilers look for in a tool. Their names are not ours to choose.

#![allow(non_snake_case)]

mod functions;
mod itt;
mod kokkos;
mod nvidia;
mod openmp;

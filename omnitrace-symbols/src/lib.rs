//! From an address in an ELF file to its functions, their names and their lines. It reads only local files.
//!
//! | Module | Job |
//! |---|---|
//! | `module` | One file with all that describes it |
//! | `debug_file` | Finds its separate debug information |
//! | `dwarf`, `declarations` | What was inlined where, and where each function was declared |
//! | `naming`, `shorten` | Names that tell functions apart and are still short |
//! | `table` | The symbols |
//! | `folders` | Finds files that have moved, by their build ids |
//! | `perf_map` | The names that a just-in-time compiler has written down |
//! | `images` | Keeps files mapped |
//!
//! This crate is internal to `omnitrace`.

mod debug_file;
mod declarations;
mod dwarf;
mod folders;
mod images;
mod module;
mod naming;
mod perf_map;
mod shorten;
mod table;

pub use folders::Folders;
pub use images::build_id;
pub use module::Module;
pub use perf_map::PerfMap;
pub use table::SymbolTable;

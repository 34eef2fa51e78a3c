//! Usage: counted static|dynamic PAIRS. Makes pairs of nested regions in `counted_loop`, where callgrind counts.

use std::hint::black_box;

const OUTER: &str = "outer_region_20bytes";
const INNER: &str = "inner_region_20bytes";

/// Names at fixed places in a page. The recorder looks a name up by its address, and takes care at a page's end.
#[repr(C, align(4096))]
struct Names([[u8; 32]; 2]);

#[unsafe(no_mangle)]
#[inline(never)]
fn counted_loop(pairs: u64, made: Option<[&str; 2]>) {
    match made {
        None => (0..pairs).for_each(|_| {
            let _outer = omnitrace::region!(OUTER);
            let _inner = omnitrace::region!(INNER);
        }),
        Some([outer, inner]) => (0..pairs).for_each(|_| {
            let _outer = omnitrace::region(black_box(outer));
            let _inner = omnitrace::region(black_box(inner));
        }),
    }
}

#[omnitrace::main]
fn main() {
    let [mode, pairs]: [String; 2] = Vec::from_iter(std::env::args().skip(1)).try_into().expect("MODE PAIRS");
    let mut names = Names([[0; 32]; 2]);
    for (place, name) in names.0.iter_mut().zip([OUTER, INNER]) {
        place[..name.len()].copy_from_slice(name.as_bytes());
    }
    let made = names.0.each_ref().map(|name| str::from_utf8(&name[..OUTER.len()]).unwrap());
    counted_loop(pairs.parse().unwrap(), (mode == "dynamic").then_some(made));
}

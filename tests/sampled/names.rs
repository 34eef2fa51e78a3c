//! Functions whose symbols do not tell them apart, with their tenths of the time.

use std::hint::black_box;

unsafe extern "C" {
    /// The process's CPU time, in microseconds.
    fn clock() -> std::ffi::c_long;
}

/// It goes by the clock, since a shared machine's speed changes.
#[inline(never)]
fn burn(tenths: usize) {
    let now = || unsafe { clock() } as usize;
    let end = now() + tenths * 100_000;
    while now() < end {
        (0..500_000).for_each(|step| _ = black_box(step));
    }
}

#[inline(never)]
fn sweep<Cell>() {
    burn(size_of::<Cell>() / 2);
    black_box(());
}

fn main() {
    let small = || burn(2);
    let large = || burn(3);
    small();
    large();
    sweep::<u16>();
    sweep::<u64>();
    black_box(());
}

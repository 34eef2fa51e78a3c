//! Functions whose symbols do not tell them apart, with their tenths of the time.

use std::hint::black_box;

#[inline(never)]
fn burn(tenths: usize) {
    (0..tenths * 200_000_000).for_each(|step| _ = black_box(step));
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

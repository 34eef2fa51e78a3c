#[omnitrace::instrument(nmae = "x")]
fn misspelt() {}

#[omnitrace::instrument(name = "")]
fn empty() {}

#[omnitrace::instrument(fields(a, a))]
fn twice(a: u8) -> u8 {
    a
}

#[omnitrace::instrument(fields(a + 1))]
fn unnamed(a: u8) -> u8 {
    a
}

#[omnitrace::instrument(name = "x")]
mod named {}

#[omnitrace::instrument]
struct Data;

#[omnitrace::instrument]
const fn constant() {}

#[omnitrace::main(output = "x")]
#[omnitrace::instrument(level = "loud")]
fn unknown_level() {}

fn main() {}

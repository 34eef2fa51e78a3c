#![deny(unused_must_use)]

fn main() {
    omnitrace::region("unbound");
}

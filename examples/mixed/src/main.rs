//! Rust calls C++, which calls Rust. All three are in one tree.

unsafe extern "C" {
    safe fn integrate(function: extern "C" fn(f64) -> f64, steps: i32) -> f64;
}

#[omnitrace::instrument(fields(x))]
extern "C" fn curve(x: f64) -> f64 {
    4.0 / (1.0 + x * x)
}

#[omnitrace::main]
#[omnitrace::instrument]
fn main() {
    println!("pi is about {:.2}", integrate(curve, 8));
}

//! Its threads start with a name that fills the kernel's 15 bytes, and a hook sees them before Rust does.

#[omnitrace::instrument]
fn work() {}

fn main() {
    work();
    std::thread::spawn(work).join().unwrap();
    println!("ok");
}

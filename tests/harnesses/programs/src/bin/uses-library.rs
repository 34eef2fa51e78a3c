use std::pin::pin;
use std::task::{Context, Waker};

#[omnitrace::main]
fn main() {
    assert_eq!(marked_library::checksum(&[1, 2]), 3);
    assert!(pin!(marked_library::boxed(1)).poll(&mut Context::from_waker(Waker::noop())).is_ready());
}

//! The hooks of `-finstrument-functions`: a region for each call, named by the function's address.

mod hooks;
mod naming;
mod throttle;
mod unwound;

pub use hooks::{enter, exit};
use omnitrace_recorder::os::NewChild;

use super::interface::Source;

pub struct Functions;

impl Source for Functions {
    fn forked(&self, child: NewChild) {
        naming::forget_parent(child);
    }
}

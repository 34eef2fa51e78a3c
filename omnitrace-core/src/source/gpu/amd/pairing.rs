//! Whether a roctracer suits the program's HIP. Neither has a version number that tells.
//!
//! roctracer keeps a table by the ids of HIP's functions, and aborts on one past its end. It also writes past the
//! arguments of each call, into HIP's stack, so both must agree on their size.

use std::ffi::{CStr, CString};
use std::ptr;

use omnitrace_sys::{hip, roctracer};

use super::functions;

/// Its arguments came with ROCm 6, and are the largest.
const WIDEST: &CStr = c"hipChooseDeviceR0600";

pub fn check(tracer: &roctracer::Api, hip: &hip::Api) -> Result<(), String> {
    let tracers_id = |name: &CStr| {
        let (domain, mut id) = (roctracer::ACTIVITY_DOMAIN_HIP_API, 0);
        // SAFETY: the name is a C string, and the id is a local value.
        let status = unsafe { (tracer.roctracer_op_code)(domain, name.as_ptr(), &mut id, ptr::null_mut()) };
        (status == 0).then_some(id)
    };
    let hips =
        Vec::from_iter(functions::all(hip).filter_map(|(id, name)| Some((id, CString::new(name).ok()?))));
    let widest = hips.iter().find(|it| *it.1 == *WIDEST).map(|it| it.0);
    let differs = hips.last().filter(|(id, name)| tracers_id(name) != Some(*id)).map(|it| &*it.1);
    match differs.or((widest != tracers_id(WIDEST)).then_some(WIDEST)) {
        None => Ok(()),
        Some(function) => Err(format!(
            "roctracer is from another ROCm version than the program's HIP (they differ on {}); set {} to the one \
             that came with that HIP",
            function.to_string_lossy(),
            roctracer::LIBRARY.variable
        )),
    }
}

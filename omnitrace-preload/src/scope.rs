//! Which libraries the loader searches for an object: the global ones, and those that came in with the same plugin.

use std::ffi::{CStr, CString};

use omnitrace_core::foreign::for_each_object;

use crate::dynamic::{DT_NEEDED, DT_SONAME, Dynamic};
use crate::next::{self, extent, file_name, real_dlsym};

struct Object {
    path: CString,
    /// What another may ask for it by.
    names: Vec<Vec<u8>>,
    needs: Vec<Vec<u8>>,
}

/// Whether the object that holds this address would find the symbol without us.
pub fn has(symbol: &CStr, address: usize) -> bool {
    // SAFETY: the name ends in NUL.
    let is_global = !unsafe { real_dlsym(libc::RTLD_NEXT, symbol.as_ptr()) }.is_null();
    is_global || next::find_in(users(address).iter().map(|it| &*it.path), symbol) != 0
}

/// That object, and all that need it directly or through others.
fn users(address: usize) -> Vec<Object> {
    let (mut users, mut others) = (Vec::new(), Vec::new());
    for_each_object(|object| {
        // SAFETY: the loader describes a mapped object, whose names are C strings.
        unsafe {
            let Some(dynamic) = Dynamic::of(object).filter(|_| !object.dlpi_name.is_null()) else { return };
            let strings = |tag| dynamic.values(tag).map(|it| CStr::from_ptr(dynamic.string(it)).to_bytes());
            let path = CStr::from_ptr(object.dlpi_name);
            let names =
                strings(DT_SONAME).chain([file_name(object), path.to_bytes()]).map(Vec::from).collect();
            let needs = strings(DT_NEEDED).map(Vec::from).collect();
            let list = if extent(object).contains(&address) { &mut users } else { &mut others };
            list.push(Object { path: path.into(), names, needs });
        }
    });
    let mut next = 0;
    while let Some(names) = users.get(next).map(|it| it.names.clone()) {
        users.extend(others.extract_if(.., |it| it.needs.iter().any(|need| names.contains(need))));
        next += 1;
    }
    users
}

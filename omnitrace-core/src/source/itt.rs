//! An ITT collector: the tasks and markers of code that is marked for VTune become our regions, spans and marks.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::hash::BuildHasher;

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::USER;
use omnitrace_recorder::chain::Chain;
use omnitrace_sys::itt::{__itt_domain, __itt_global, __itt_id, __itt_string_handle, MAGIC};
use rustc_hash::FxBuildHasher;

use crate::link::{self, protect_host};
use crate::marking::fields::push_argument;
use crate::marking::ranges;

const CATEGORY: &[u8] = b"itt";

/// A domain or a string, which the program reads and may write, and the text that it points to.
struct NamedObject<T>(std::cell::UnsafeCell<T>, CString);

// SAFETY: we only read the names, which never change.
unsafe impl<T> Sync for NamedObject<T> {}
// SAFETY: as above.
unsafe impl<T> Send for NamedObject<T> {}

/// By their texts' hashes, since a program may ask for the same string before each task.
struct Table<T>([Chain<NamedObject<T>>; 256]);

impl<T> Table<T> {
    /// # Safety
    ///
    /// `name` is NULL or a C string.
    unsafe fn find_or_add(&self, name: *const c_char, make: impl Fn(*const c_char) -> T) -> *mut T {
        // SAFETY: the caller vouches for it.
        let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
        let find = |name: &CStr| {
            let make = |_| {
                let text = CString::from(name);
                NamedObject(make(text.as_ptr()).into(), text)
            };
            let chain = &self.0[FxBuildHasher.hash_one(name) as usize % self.0.len()];
            chain.find_or_add(|it| *it.1 == *name, make).0.get()
        };
        protect_host(|| name.map(find)).flatten().unwrap_or_default()
    }
}

unsafe extern "C" fn domain_create(name: *const c_char) -> *mut __itt_domain {
    static DOMAINS: Table<__itt_domain> = Table([const { Chain::new() }; _]);
    // SAFETY: the program passes a C string.
    unsafe { DOMAINS.find_or_add(name, |text| __itt_domain { flags: 1, nameA: text, _rest: [0; _] }) }
}

unsafe extern "C" fn string_handle_create(name: *const c_char) -> *mut __itt_string_handle {
    static STRINGS: Table<__itt_string_handle> = Table([const { Chain::new() }; _]);
    // SAFETY: the program passes a C string.
    unsafe { STRINGS.find_or_add(name, |text| __itt_string_handle { strA: text, _rest: [0; _] }) }
}

/// Both are ours, or were made by the program's static part before it loaded us.
type Domain = *const __itt_domain;
type Text = *const __itt_string_handle;

/// Calls `record` with the name's text, and with the domain as a field.
unsafe fn with_names(domain: Domain, name: Text, record: impl FnOnce(&[u8], &[u64])) {
    // SAFETY: the program passes NULL or what it was given, whose texts are C strings that stay.
    let [domain, name] = unsafe {
        let texts = [(!domain.is_null()).then(|| (*domain).nameA), name.as_ref().map(|it| it.strA)];
        texts.map(|text| text.filter(|it| !it.is_null()).map_or(&[][..], |it| CStr::from_ptr(it).to_bytes()))
    };
    protect_host(|| {
        let mut fields = Attachments::default();
        if let Some(key) = link::is_listening().then(|| link::intern(USER, b"domain")).flatten() {
            push_argument(&mut fields, key.id(), Value::Text(domain));
        }
        record(name, fields.words());
    });
}

/// The ids of our own spans count up from 0, and those of GPUs' launches have lower bits on top.
fn span_id(domain: Domain, id: __itt_id) -> u64 {
    FxBuildHasher.hash_one((domain.addr(), id.d1, id.d2, id.d3)) | 7 << 61
}

unsafe extern "C" fn task_begin(domain: Domain, _: __itt_id, _: __itt_id, name: Text) {
    // SAFETY: they are the program's.
    unsafe {
        with_names(domain, name, |name, fields| _ = ranges::push(domain.addr(), CATEGORY, name, fields))
    };
}

/// It has no name to show, but `task_end` ends it like any other.
unsafe extern "C" fn task_begin_fn(domain: Domain, id: __itt_id, parent: __itt_id, _: usize) {
    // SAFETY: they are the program's.
    unsafe { task_begin(domain, id, parent, std::ptr::null()) };
}

extern "C" fn task_end(domain: Domain) {
    protect_host(|| ranges::pop(domain.addr(), &[]));
}

unsafe extern "C" fn task_begin_overlapped(domain: Domain, id: __itt_id, _: __itt_id, name: Text) {
    // SAFETY: they are the program's.
    unsafe {
        with_names(domain, name, |name, fields| ranges::start(span_id(domain, id), CATEGORY, name, fields))
    };
}

extern "C" fn task_end_overlapped(domain: Domain, id: __itt_id) {
    protect_host(|| ranges::stop(span_id(domain, id), &[]));
}

unsafe extern "C" fn marker(domain: Domain, _: __itt_id, name: Text, _scope: c_int) {
    // SAFETY: they are the program's.
    unsafe { with_names(domain, name, |name, fields| ranges::mark(CATEGORY, name, fields)) };
}

fn function(name: &[u8]) -> Option<*const ()> {
    Some(match name.strip_prefix(b"__itt_")? {
        b"domain_create" => domain_create as _,
        b"string_handle_create" => string_handle_create as _,
        b"task_begin" => task_begin as _,
        b"task_begin_fn" => task_begin_fn as _,
        b"task_end" => task_end as _,
        b"task_begin_overlapped" => task_begin_overlapped as _,
        b"task_end_overlapped" => task_end_overlapped as _,
        b"marker" => marker as _,
        _ => return None,
    })
}

/// Fills a static part's table. What we do not take, and everything unless the setting asks, is as without a collector.
///
/// # Safety
///
/// `global` is what a static part passes to `__itt_api_init`.
pub unsafe fn connect(global: *const std::ffi::c_void) {
    let is_wanted = protect_host(|| crate::environment::settings().use_itt) == Some(true);
    let global = global.cast::<__itt_global>();
    // SAFETY: the caller vouches for it. The list ends with a row that has no name.
    unsafe {
        let mut row =
            if !global.is_null() && (*global).magic == MAGIC { (*global).api_list_ptr } else { return };
        while !(*row).name.is_null() {
            let ours = function(CStr::from_ptr((*row).name).to_bytes()).filter(|_| is_wanted);
            *(*row).func_ptr = ours.map_or((*row).null_func, <*const ()>::expose_provenance);
            row = row.add(1);
        }
    }
}

//! A decorated function.
//!
//! It is a type of its own, written against the C interface, since only a vectorcall passes arguments on without packing
//! them. That keeps a dormant call cheap, and adds no frame to a traceback.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::mem::{offset_of, transmute};
use std::ptr::{self, null_mut};

use omnitrace_core::foreign;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

use crate::fields;
use crate::interpreter::parking_if_ended;
use crate::name::Name;
use crate::stack::{self, Entry, Key};

type Vectorcall =
    unsafe extern "C-unwind" fn(*mut PyObject, *const *mut PyObject, usize, *mut PyObject) -> *mut PyObject;

// Every supported release has these, although the stable interface of 3.10 does not list them.
const HAVE_VECTORCALL: c_uint = 1 << 11;
unsafe extern "C" {
    fn PyVectorcall_Call(callable: *mut PyObject, tuple: *mut PyObject, dict: *mut PyObject)
    -> *mut PyObject;
    fn PyMethod_New(function: *mut PyObject, instance: *mut PyObject) -> *mut PyObject;
    static mut PyFunction_Type: ffi::PyTypeObject;
}

#[repr(C)]
struct Decorated {
    head: PyObject,
    vectorcall: Vectorcall,
    dict: *mut PyObject,
    weak_references: *mut PyObject,
    /// Strong references that never change. `name` is a [`Name`], and `fields` is null or a dict.
    function: *mut PyObject,
    name: *mut PyObject,
    fields: *mut PyObject,
    call_function: Vectorcall,
}

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(decorate, module)?)
}

/// Something that calls a Python function inside a region.
#[pyfunction]
fn decorate<'py>(
    function: Bound<'py, PyAny>,
    name: Bound<'py, Name>,
    fields: Option<Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    static TYPE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = function.py();
    if function.get_type().as_type_ptr() != &raw mut PyFunction_Type {
        return Err(PyTypeError::new_err("expected a Python function"));
    }
    let kind = TYPE.get_or_try_init(py, || new_type(py))?;
    // SAFETY: the type's instances are zeroed `Decorated`s, and nothing runs before the fields are set.
    unsafe {
        let call_function = vectorcall(&function);
        let object = Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(kind.as_ptr().cast(), 0))?;
        let this = object.as_ptr().cast::<Decorated>();
        (&raw mut (*this).vectorcall).write(call);
        (&raw mut (*this).call_function).write(call_function);
        (*this).function = function.into_ptr();
        (*this).name = name.into_ptr();
        (*this).fields = fields.map_or(null_mut(), Bound::into_ptr);
        Ok(object)
    }
}

/// What calls a Python function.
unsafe fn vectorcall(function: &Bound<'_, PyAny>) -> Vectorcall {
    /// Where `tp_vectorcall_offset` is in a type of Python 3.10, which has the function only as a macro.
    const OFFSET_IN_TYPE: usize = size_of::<ffi::PyVarObject>() + 4 * size_of::<usize>();
    // SAFETY: the symbol has this signature. Without it the layout is that of 3.10, and each function has the slot.
    unsafe {
        let exported = libc::dlsym(libc::RTLD_DEFAULT, c"PyObject_Vectorcall".as_ptr());
        transmute::<*mut c_void, Option<Vectorcall>>(exported).unwrap_or_else(|| {
            let offset = function.get_type().as_ptr().byte_add(OFFSET_IN_TYPE).cast::<isize>().read();
            function.as_ptr().byte_offset(offset).cast::<Vectorcall>().read()
        })
    }
}

unsafe extern "C-unwind" fn call(
    this: *mut PyObject,
    arguments: *const *mut PyObject,
    count: usize,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the caller is attached and holds one of ours, whose function takes the same arguments.
    unsafe {
        let this = this.cast::<Decorated>();
        let key = if foreign::is_awake() { begin((*this).name, (*this).fields) } else { None };
        let result =
            parking_if_ended(|| ((*this).call_function)((*this).function, arguments, count, keywords));
        key.map(|key| stack::with(|stack| stack.close(key, &[])));
        result
    }
}

#[inline(never)]
unsafe fn begin(name: *mut PyObject, fields: *mut PyObject) -> Option<Key> {
    // SAFETY: the caller is attached, and passes the fields of a `Decorated`.
    let (name, fields) = unsafe {
        let py = Python::assume_attached();
        let fields = Bound::from_borrowed_ptr_or_opt(py, fields).map(|it| it.cast_into_unchecked::<PyDict>());
        (Bound::from_borrowed_ptr(py, name).cast_into_unchecked::<Name>(), fields)
    };
    let key = Key::decorated(name.get().code);
    let entry = Entry::new(key, Some(name.get().handle()?));
    let fields = fields.map(|it| Python::attach(|_| fields::encode(Some(&it))));
    stack::with(|stack| stack.open(entry, fields.as_ref().map_or(&[], |it| it.words()))).map(|()| key)
}

/// Binds as a function does.
unsafe extern "C" fn bind(this: *mut PyObject, instance: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
    // SAFETY: the interpreter passes live objects, or null for the instance.
    unsafe {
        if instance.is_null() || instance == ffi::Py_None() {
            ffi::Py_NewRef(this)
        } else {
            PyMethod_New(this, instance)
        }
    }
}

/// It is pickled by its name, as a function is.
unsafe extern "C" fn reduce(this: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
    // SAFETY: the interpreter passes a live object.
    unsafe { ffi::PyObject_GetAttrString(this, c"__qualname__".as_ptr()) }
}

/// `isinstance` takes it for a function, which `inspect` and the frameworks that use it ask for.
unsafe extern "C" fn class(_: *mut PyObject, _: *mut c_void) -> *mut PyObject {
    // SAFETY: the caller is attached, and the type lives for good.
    unsafe { ffi::Py_NewRef((&raw mut PyFunction_Type).cast()) }
}

unsafe extern "C" fn repr(this: *mut PyObject) -> *mut PyObject {
    // SAFETY: the interpreter passes one of ours.
    unsafe { ffi::PyObject_Repr((*this.cast::<Decorated>()).function) }
}

/// No `tp_clear` is needed, since each cycle leads through a function or a dict, which have one.
unsafe extern "C" fn traverse(this: *mut PyObject, visit: ffi::visitproc, context: *mut c_void) -> c_int {
    // SAFETY: the collector passes one of ours, whose references are null or live.
    unsafe {
        let decorated = this.cast::<Decorated>();
        let held = [(*decorated).dict, (*decorated).function, (*decorated).fields, ffi::Py_TYPE(this).cast()];
        held.into_iter()
            .filter(|it| !it.is_null())
            .map(|it| visit(it, context))
            .find(|&it| it != 0)
            .unwrap_or(0)
    }
}

unsafe extern "C" fn deallocate(this: *mut PyObject) {
    // SAFETY: this was the last reference to one of ours.
    unsafe {
        let (decorated, kind) = (this.cast::<Decorated>(), ffi::Py_TYPE(this));
        ffi::PyObject_GC_UnTrack(this.cast());
        ffi::PyObject_ClearWeakRefs(this);
        let held =
            [(*decorated).dict, (*decorated).function, (*decorated).name, (*decorated).fields, kind.cast()];
        ffi::PyObject_GC_Del(this.cast());
        held.into_iter().for_each(|it| ffi::Py_XDECREF(it));
    }
}

fn new_type(py: Python<'_>) -> PyResult<Py<PyAny>> {
    /// The type points to its tables for good. Each ends with an empty row.
    fn table<T: Default>(rows: impl IntoIterator<Item = T>) -> *mut c_void {
        Vec::from_iter(rows.into_iter().chain([T::default()])).leak().as_mut_ptr().cast()
    }
    let offset = |name: &'static CStr, offset: usize| ffi::PyMemberDef {
        name: name.as_ptr(),
        type_code: ffi::Py_T_PYSSIZET,
        offset: offset as isize,
        flags: ffi::Py_READONLY,
        doc: ptr::null(),
    };
    let members = [
        offset(c"__vectorcalloffset__", offset_of!(Decorated, vectorcall)),
        offset(c"__dictoffset__", offset_of!(Decorated, dict)),
        offset(c"__weaklistoffset__", offset_of!(Decorated, weak_references)),
    ];
    let dict = ffi::PyGetSetDef {
        name: c"__dict__".as_ptr(),
        get: Some(ffi::PyObject_GenericGetDict),
        set: Some(ffi::PyObject_GenericSetDict),
        ..Default::default()
    };
    let class = ffi::PyGetSetDef { name: c"__class__".as_ptr(), get: Some(class), ..Default::default() };
    let reduce = ffi::PyMethodDef {
        ml_name: c"__reduce__".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunction: reduce },
        ml_flags: ffi::METH_NOARGS,
        ml_doc: ptr::null(),
    };
    let slots = [
        (ffi::Py_tp_call, PyVectorcall_Call as *mut c_void),
        (ffi::Py_tp_descr_get, bind as *mut c_void),
        (ffi::Py_tp_repr, repr as *mut c_void),
        (ffi::Py_tp_traverse, traverse as *mut c_void),
        (ffi::Py_tp_dealloc, deallocate as *mut c_void),
        (ffi::Py_tp_members, table(members)),
        (ffi::Py_tp_getset, table([dict, class])),
        (ffi::Py_tp_methods, table([reduce])),
    ];
    let flags = ffi::Py_TPFLAGS_HAVE_GC
        | ffi::Py_TPFLAGS_METHOD_DESCRIPTOR
        | ffi::Py_TPFLAGS_IMMUTABLETYPE
        | ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION;
    let mut spec = ffi::PyType_Spec {
        name: c"omnitrace._native.Decorated".as_ptr(),
        basicsize: size_of::<Decorated>() as c_int,
        itemsize: 0,
        flags: flags as c_uint | HAVE_VECTORCALL,
        slots: table(slots.map(|(slot, pfunc)| ffi::PyType_Slot { slot, pfunc })).cast(),
    };
    // SAFETY: each slot has a function or a table of the type that it asks for.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&mut spec)).map(Bound::unbind) }
}

//! An archive that libotf2 is writing. The first error is kept, and ends all writing.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use anyhow::{Result, anyhow, bail};
use omnitrace_sys::otf2::{self, Api, Code, FlushCallbacks, Handle, MemoryCallbacks};

use super::records::{Collective, Definition, Message, NONE, Paradigm, Record, Type, c_string};

/// Each writer has one chunk in memory. A definition must fit into its chunk, and a group takes up to 9 bytes a rank.
const EVENT_CHUNK: u64 = 256 << 10;
const DEFINITION_BYTES_A_RANK: u64 = 10;
const LARGEST_CHUNK: u64 = 16 << 20;

/// The library tells of some errors only through its callback, which is the whole process's.
static ERROR: AtomicI32 = AtomicI32::new(0);

fn check(code: Code) {
    ERROR.compare_exchange(0, code.max(0), Relaxed, Relaxed).ok();
}

extern "C" fn on_error(
    _: *mut c_void,
    _: *const c_char,
    _: u64,
    _: *const c_char,
    code: Code,
    _: *const c_char,
    _: *mut c_void,
) -> Code {
    check(code);
    code
}

extern "C" fn always_flush(_: *mut c_void, _: u8, _: u64, _: *mut c_void, _: bool) -> u8 {
    1
}

/// Refusing a second chunk makes the library write the first.
unsafe extern "C" fn allocate(
    _: *mut c_void,
    _: u8,
    _: u64,
    chunk: *mut *mut c_void,
    bytes: u64,
) -> *mut c_void {
    // SAFETY: the library keeps this pointer for us, one for each buffer, and starts it as NULL.
    let chunk = unsafe { &mut *chunk };
    if !chunk.is_null() {
        return null_mut();
    }
    // SAFETY: the call takes only a number.
    *chunk = unsafe { libc::malloc(bytes as usize) };
    *chunk
}

unsafe extern "C" fn free_all(_: *mut c_void, _: u8, _: u64, chunk: *mut *mut c_void, _: bool) {
    // SAFETY: the pointer is NULL or from `allocate`.
    unsafe { libc::free(chunk.replace(null_mut())) };
}

static FLUSHING: FlushCallbacks = FlushCallbacks { before: always_flush, after: None };
static MEMORY: MemoryCallbacks = MemoryCallbacks { allocate, free_all };

/// The library, or how to get it.
pub fn library() -> Result<&'static Api> {
    otf2::api().map_err(|reason| anyhow!("writing OTF2 needs libotf2 3.0 or later: {reason}"))
}

pub struct Archive {
    api: &'static Api,
    handle: Handle,
    attributes: Handle,
    markers: Handle,
    locations: Vec<u64>,
}

/// The writer of one location's events. It is open until [`Archive::close_writer`] takes it.
pub struct Writer(Handle);

impl Archive {
    /// Begins `NAME.otf2`, `NAME.def` and `NAME/` in a folder.
    pub fn create(folder: &Path, name: &str, ranks: usize) -> Result<Self> {
        let (api, folder) = (library()?, CString::new(folder.as_os_str().as_bytes())?);
        let chunk = (DEFINITION_BYTES_A_RANK * ranks as u64)
            .next_multiple_of(EVENT_CHUNK)
            .clamp(EVENT_CHUNK, LARGEST_CHUNK);
        let (write, posix, uncompressed) = (0, 1, 1);
        let creator = c_string(concat!("omnitrace ", env!("CARGO_PKG_VERSION")));
        // SAFETY: the strings are copied, the callbacks are static, and the library checks its handles for NULL.
        let (handle, attributes) = unsafe {
            (api.OTF2_Error_RegisterCallback)(on_error, null_mut());
            let name = c_string(name);
            let handle = (api.OTF2_Archive_Open)(
                folder.as_ptr(),
                name.as_ptr(),
                write,
                EVENT_CHUNK,
                chunk,
                posix,
                uncompressed,
            );
            check((api.OTF2_Archive_SetFlushCallbacks)(handle, &FLUSHING, null_mut()));
            check((api.OTF2_Archive_SetMemoryCallbacks)(handle, &MEMORY, null_mut()));
            check((api.OTF2_Archive_SetSerialCollectiveCallbacks)(handle));
            check((api.OTF2_Archive_SetCreator)(handle, creator.as_ptr()));
            check((api.OTF2_Archive_OpenEvtFiles)(handle));
            (handle, (api.OTF2_AttributeList_New)())
        };
        let archive = Self { api, handle, attributes, markers: null_mut(), locations: Vec::new() };
        archive.outcome().map(|()| archive)
    }

    /// The first error so far.
    pub fn outcome(&self) -> Result<()> {
        let code @ 1.. = ERROR.load(Relaxed) else { return Ok(()) };
        // SAFETY: every code has a static description.
        let description = unsafe { CStr::from_ptr((self.api.OTF2_Error_GetDescription)(code)) };
        bail!("{}", description.to_string_lossy())
    }

    /// Calls the library, unless it has failed: then its handles may be NULL, and its buffers in any state.
    #[inline]
    fn call(&self, work: impl FnOnce(&Api) -> Code) {
        if ERROR.load(Relaxed) == 0 {
            check(work(self.api));
        }
    }

    pub fn open_writer(&mut self, location: u64) -> Writer {
        let mut writer = Writer(null_mut());
        self.locations.push(location);
        self.call(|api| {
            // SAFETY: the archive is open.
            writer.0 = unsafe { (api.OTF2_Archive_GetEvtWriter)(self.handle, location) };
            0
        });
        writer
    }

    pub fn close_writer(&mut self, writer: Writer) {
        // SAFETY: the writer is this archive's, and is used no more.
        self.call(|api| unsafe { (api.OTF2_Archive_CloseEvtWriter)(self.handle, writer.0) });
    }

    /// A location's times must not go back.
    #[inline]
    pub fn write(&mut self, &Writer(to): &Writer, ns: u64, record: &Record) {
        let (list, none) = (self.attributes, null_mut());
        // SAFETY: the writer is open, and the pointers are to local values. Writing an event empties the list.
        self.call(|api| unsafe {
            if let Record::Enter(_, attributes) | Record::Leave(_, attributes) = record {
                for it in attributes {
                    check((api.OTF2_AttributeList_AddAttribute)(list, it.key, it.kind as u8, it.bits));
                }
            }
            match *record {
                Record::Enter(region, _) => (api.OTF2_EvtWriter_Enter)(to, list, ns, region),
                Record::Leave(region, _) => (api.OTF2_EvtWriter_Leave)(to, list, ns, region),
                Record::Metric(metric, value) => {
                    (api.OTF2_EvtWriter_Metric)(to, none, ns, metric, 1, &(Type::Double as u8), &value)
                }
                Record::Send(Message { peer, communicator, tag, bytes }) => {
                    (api.OTF2_EvtWriter_MpiSend)(to, none, ns, peer, communicator, tag, bytes)
                }
                Record::Isend(Message { peer, communicator, tag, bytes }, request) => {
                    (api.OTF2_EvtWriter_MpiIsend)(to, none, ns, peer, communicator, tag, bytes, request)
                }
                Record::Recv(Message { peer, communicator, tag, bytes }) => {
                    (api.OTF2_EvtWriter_MpiRecv)(to, none, ns, peer, communicator, tag, bytes)
                }
                Record::Irecv(Message { peer, communicator, tag, bytes }, request) => {
                    (api.OTF2_EvtWriter_MpiIrecv)(to, none, ns, peer, communicator, tag, bytes, request)
                }
                Record::IsendComplete(request) => {
                    (api.OTF2_EvtWriter_MpiIsendComplete)(to, none, ns, request)
                }
                Record::IrecvRequest(request) => (api.OTF2_EvtWriter_MpiIrecvRequest)(to, none, ns, request),
                Record::Cancelled(request) => (api.OTF2_EvtWriter_MpiRequestCancelled)(to, none, ns, request),
                Record::CollectiveBegin => (api.OTF2_EvtWriter_MpiCollectiveBegin)(to, none, ns),
                Record::CollectiveEnd(Collective { operation, communicator, root, sent, received }) => {
                    let write = api.OTF2_EvtWriter_MpiCollectiveEnd;
                    write(to, none, ns, operation as u8, communicator, root, sent, received)
                }
                Record::CollectiveRequest(request) => {
                    (api.OTF2_EvtWriter_NonBlockingCollectiveRequest)(to, none, ns, request)
                }
                Record::CollectiveComplete(
                    Collective { operation, communicator, root, sent, received },
                    request,
                ) => {
                    let write = api.OTF2_EvtWriter_NonBlockingCollectiveComplete;
                    write(to, none, ns, operation as u8, communicator, root, sent, received, request)
                }
            }
        });
    }

    /// A marker of a location, or else of its whole process.
    pub fn mark(&mut self, location: Option<u64>, process: u32, ns: u64, text: &str) {
        let (mut markers, no_severity, of_location, of_process) = (self.markers, 0, 1, 2);
        let (scope, owner) = location.map_or((of_process, process.into()), |it| (of_location, it));
        // SAFETY: the archive is open, and the strings are copied.
        self.call(|api| unsafe {
            if markers.is_null() {
                markers = (api.OTF2_Archive_GetMarkerWriter)(self.handle);
                let define = api.OTF2_MarkerWriter_WriteDefMarker;
                check(define(markers, 0, c"omnitrace".as_ptr(), c"mark".as_ptr(), no_severity));
            }
            (api.OTF2_MarkerWriter_WriteMarker)(markers, ns, 0, 0, scope, owner, c_string(text).as_ptr())
        });
        self.markers = markers;
    }

    /// Ends the archive, once all its writers are closed. If `has_all_messages`, readers may count on their matching.
    pub fn finish(
        self,
        definitions: impl Iterator<Item = Definition>,
        description: &str,
        has_all_messages: bool,
    ) -> Result<()> {
        let (archive, mut writer) = (self.handle, null_mut());
        // SAFETY: the archive is open, and the strings are copied.
        self.call(|api| unsafe {
            check((api.OTF2_Archive_SetDescription)(archive, c_string(description).as_ptr()));
            let property = c"OTF2::MPI_COMMUNICATION_COMPLETE".as_ptr();
            check((api.OTF2_Archive_SetBoolProperty)(archive, property, has_all_messages, true));
            check((api.OTF2_Archive_CloseEvtFiles)(archive));
            writer = (api.OTF2_Archive_GetGlobalDefWriter)(archive);
            (api.OTF2_Archive_OpenDefFiles)(archive)
        });
        // Readers want a file of definitions for each location, though it is empty.
        for &location in &self.locations {
            // SAFETY: the archive is open.
            self.call(|api| unsafe {
                (api.OTF2_Archive_CloseDefWriter)(archive, (api.OTF2_Archive_GetDefWriter)(archive, location))
            });
        }
        // SAFETY: the writer is that of the open archive.
        definitions.for_each(|definition| self.call(|api| unsafe { define(api, writer, definition) }));
        // SAFETY: nothing is used after this. An archive that has failed is left to the end of the process.
        self.call(|api| unsafe {
            check((api.OTF2_Archive_CloseDefFiles)(archive));
            check((api.OTF2_AttributeList_Delete)(self.attributes));
            (api.OTF2_Archive_Close)(archive)
        });
        self.outcome()
    }
}

/// # Safety
///
/// `to` must be an open writer of global definitions.
unsafe fn define(api: &Api, to: Handle, definition: Definition) -> Code {
    let mpi = Paradigm::Mpi as u8;
    // SAFETY: the caller vouches for the writer. Strings and lists are copied.
    unsafe {
        let group = |id, name, kind, members: Vec<u64>| {
            (api.OTF2_GlobalDefWriter_WriteGroup)(
                to,
                id,
                name,
                kind,
                mpi,
                0,
                members.len() as u32,
                members.as_ptr(),
            )
        };
        match definition {
            Definition::Clock { start_ns, length_ns, start_unix_ns } => (api
                .OTF2_GlobalDefWriter_WriteClockProperties)(
                to,
                1_000_000_000,
                start_ns,
                length_ns,
                start_unix_ns,
            ),
            Definition::String(id, text) => (api.OTF2_GlobalDefWriter_WriteString)(to, id, text.as_ptr()),
            Definition::Mpi(name) => {
                let of_processes = 0;
                (api.OTF2_GlobalDefWriter_WriteParadigm)(to, mpi, name, of_processes)
            }
            Definition::Attribute { id, name, unit, kind } => {
                (api.OTF2_GlobalDefWriter_WriteAttribute)(to, id, name, unit, kind as u8)
            }
            Definition::Node { id, name, class, parent } => {
                let (machine, shared_memory) = (0, 1);
                check((api.OTF2_GlobalDefWriter_WriteSystemTreeNode)(to, id, name, class, parent));
                let domain = if parent == NONE { machine } else { shared_memory };
                (api.OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain)(to, id, domain)
            }
            Definition::Process { id, name, node, creator } => {
                let (process, accelerator) = (1, 2);
                let kind = if creator == NONE { process } else { accelerator };
                (api.OTF2_GlobalDefWriter_WriteLocationGroup)(to, id, name, kind, node, creator)
            }
            Definition::Location { id, name, kind, events, process } => {
                (api.OTF2_GlobalDefWriter_WriteLocation)(to, id, name, kind as u8, events, process)
            }
            Definition::Region(id, it) => {
                let (write, role, paradigm) =
                    (api.OTF2_GlobalDefWriter_WriteRegion, it.role as u8, it.paradigm as u8);
                write(to, id, it.name, it.function, it.category, role, paradigm, 0, it.file, it.line, it.line)
            }
            Definition::Ranks { id, name, locations } => group(id, name, 4, locations),
            Definition::Group { id, name, ranks } => group(id, name, 5, ranks),
            Definition::Communicator { id, name, group } => {
                (api.OTF2_GlobalDefWriter_WriteComm)(to, id, name, group, NONE, 0)
            }
            Definition::Quantity { id, name, description, unit } => {
                let (write, other, absolute_at_point, decimal) =
                    (api.OTF2_GlobalDefWriter_WriteMetricMember, 0, 17, 1);
                write(
                    to,
                    id,
                    name,
                    description,
                    other,
                    absolute_at_point,
                    Type::Double as u8,
                    decimal,
                    0,
                    unit,
                )
            }
            Definition::MetricClass { id, quantity } => {
                let (asynchronous, for_instances) = (2, 1);
                (api.OTF2_GlobalDefWriter_WriteMetricClass)(to, id, 1, &quantity, asynchronous, for_instances)
            }
            Definition::MetricInstance { id, class, location, process } => {
                let of_process = 1;
                (api.OTF2_GlobalDefWriter_WriteMetricInstance)(
                    to,
                    id,
                    class,
                    location,
                    of_process,
                    process.into(),
                )
            }
        }
    }
}

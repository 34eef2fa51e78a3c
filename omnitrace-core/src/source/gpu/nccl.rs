//! The operations of NCCL and RCCL, through their interface for profilers.
//!
//! The library tells of an operation right after it has launched the kernel for it, on the same thread. Only these events
//! are asked for: the finer ones would have it run its kernels in another way.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::device_collective::DeviceCollective;
use omnitrace_journal::format::fact::Pattern;
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;
use omnitrace_recorder::os;
use omnitrace_sys::nccl::*;

use super::model::{self, bytes};
use super::purposes;
use crate::link;

/// What the library looks for in the file that `NCCL_PROFILER_PLUGIN` names.
#[repr(transparent)]
#[derive(Debug)]
pub struct Plugin(Profiler);

impl Plugin {
    /// Our functions.
    pub const OURS: Self = Self(Profiler {
        name: &b"omnitrace\0"[0],
        init: join,
        startEvent: start,
        stopEvent: stop,
        recordEventState: change_state,
        finalize: leave,
    });
}

/// One rank's end of a communicator.
struct Membership {
    communicator: u64,
    members: u32,
    rank: u32,
    /// How many sends and receives it has had.
    transfers: AtomicU64,
}

unsafe extern "C" fn join(
    context: *mut *mut c_void,
    events: *mut c_int,
    _: *const c_char,
    communicator: u64,
    _: c_int,
    members: c_int,
    rank: c_int,
    _: *const c_void,
) -> u32 {
    let membership =
        Membership { communicator, members: members as u32, rank: rank as u32, transfers: AtomicU64::new(0) };
    // SAFETY: the library passes two places to fill.
    unsafe {
        (*context, *events) =
            (Box::into_raw(membership.into()).cast(), (ncclProfileColl | ncclProfileP2p).into())
    };
    0
}

unsafe extern "C" fn leave(context: *mut c_void) -> u32 {
    // SAFETY: it is NULL or from `join`, and the library is done with it.
    (!context.is_null()).then(|| unsafe { Box::from_raw(context.cast::<Membership>()) });
    0
}

extern "C" fn stop(_: *mut c_void) -> u32 {
    0
}

extern "C" fn change_state(_: *mut c_void, _: u32, _: *const c_void) -> u32 {
    0
}

unsafe extern "C" fn start(context: *mut c_void, handle: *mut *mut c_void, event: *const u8) -> u32 {
    // SAFETY: the context is NULL or from `join`. An event's first byte tells its type, and its strings are NULL or C's.
    unsafe {
        *handle = ptr::null_mut();
        let Some(member) = context.cast::<Membership>().as_ref().filter(|_| link::is_listening()) else {
            return 0;
        };
        os::protect_host(|| {
            if *event == ncclProfileColl {
                let it = &*event.cast::<Collective>();
                let details =
                    [("algorithm", Value::Text(bytes(it.algo))), ("protocol", Value::Text(bytes(it.proto)))];
                member.enter(bytes(it.func), it.seqNumber, size(it.count, bytes(it.datatype)), &details);
            } else if *event == ncclProfileP2p {
                let (it, sequence) = (&*event.cast::<PointToPoint>(), member.transfers.fetch_add(1, Relaxed));
                let details = [("peer", Value::Int(it.peer.into()))];
                member.enter(bytes(it.func), sequence, size(it.count, bytes(it.datatype)), &details);
            }
        });
    }
    0
}

/// A type's name has its bits, as in `ncclFloat8e4m3`. Some versions have no name for unsigned bytes.
fn size(count: u64, datatype: &[u8]) -> u64 {
    let digits = datatype.iter().skip_while(|it| !it.is_ascii_digit()).take_while(|it| it.is_ascii_digit());
    let bits = digits.take(3).fold(0, |bits, digit| 10 * bits + u64::from(digit - b'0'));
    count.saturating_mul(bits.max(8) / 8)
}

impl Membership {
    /// The sizes are those by which NVIDIA's benchmarks count, so that the bandwidths can be compared with theirs.
    fn enter(&self, operation: &[u8], sequence: u64, size: u64, details: &[(&str, Value<'_>)]) -> Option<()> {
        let Self { communicator, members, rank, .. } = *self;
        let (all, others) = (u64::from(members.max(1)), u64::from(members.saturating_sub(1)));
        let (pattern, bytes, bus_bytes) = match operation {
            b"AllReduce" => (Pattern::All, size, size.saturating_mul(2 * others) / all),
            b"Broadcast" | b"Scatter" => (Pattern::FromRoot, size, size),
            b"Reduce" | b"Gather" => (Pattern::ToRoot, size, size),
            b"Send" | b"Recv" => (Pattern::Loose, size, size),
            _ => (Pattern::All, size.saturating_mul(all), size.saturating_mul(others)),
        };
        let (launch, id, mut fields) =
            (model::last_kernel(), format!("{communicator:016x}"), Attachments::default());
        let common = [
            ("operation", Value::Text(operation)),
            ("communicator", Value::Text(id.as_bytes())),
            ("rank", Value::Uint(rank.into())),
            ("ranks", Value::Uint(all)),
            ("sequence", Value::Uint(sequence)),
            ("bytes", Value::Uint(bytes)),
        ];
        for &(key, value) in common.iter().chain(details) {
            fields.push(link::intern(USER, key.as_bytes())?.id(), value);
        }
        if launch != 0 {
            purposes::give(launch, &fields);
        }
        let fact =
            DeviceCollective { communicator, members, rank, sequence, pattern, bytes, bus_bytes, launch };
        fields.push(0, Value::Fact(&fact.words()));
        link::event(
            Kind::MARK,
            link::intern(link::intern(USER, b"collective")?.id(), operation)?,
            fields.words(),
        );
        Some(())
    }
}

//! How much data a collective call moves, and who needs whom in it.
//!
//! MPI aborts on a datatype that the call itself ignores, so none such is asked about.

use omnitrace_journal::format::fact::Pattern;

use super::call::Call;
use super::library::Library;
use super::signature::{Flow, Role};

pub struct Traffic {
    /// The size of the call's own buffer, or one rank's share of it.
    pub share: u64,
    /// What the process gave or, if it gave nothing, took.
    pub given: u64,
}

/// The parameters that describe one of a call's two buffers.
struct Buffer {
    address: Role,
    count: Role,
    counts: Role,
    datatype: Role,
    datatypes: Role,
}

const SENT: Buffer = Buffer {
    address: Role::buffer,
    count: Role::count,
    counts: Role::counts,
    datatype: Role::datatype,
    datatypes: Role::datatypes,
};

const RECEIVED: Buffer = Buffer {
    address: Role::recvbuf,
    count: Role::recvcount,
    counts: Role::recvcounts,
    datatype: Role::recvtype,
    datatypes: Role::recvtypes,
};

impl Buffer {
    /// `MPI_IN_PLACE` is 1 in Open MPI, and -1 in MPICH.
    fn is_in_place(&self, call: &Call) -> bool {
        [1, usize::MAX].contains(&call.word(self.address))
    }

    /// The process's own part.
    #[inline(always)]
    fn share(&self, call: &Call, library: &Library) -> Option<u64> {
        if !call.has(self.counts) {
            return call.bytes(library, self.count, self.datatype);
        }
        // SAFETY: this is asked only in place, where the array has a count for each rank of the process's group.
        let count = unsafe { call.count_in(self.counts, library.rank(call.word(Role::comm))?) };
        library.bytes(count, call.word(self.datatype))
    }

    /// All parts, of which the call has just read so many.
    fn total(&self, call: &Call, library: &Library, parts: usize) -> Option<u64> {
        if !call.has(self.counts) {
            return self.share(call, library)?.checked_mul(parts as u64);
        }
        // SAFETY: see above.
        let counts = (0..parts).map(|part| unsafe { call.count_in(self.counts, part) });
        if !call.has(self.datatypes) {
            return library.bytes(counts.fold(0, i64::saturating_add), call.word(self.datatype));
        }
        let abi = library.abi.as_ref()?;
        // SAFETY: see above.
        let datatypes = (0..parts).map(|part| unsafe { abi.handle_in(call.word(self.datatypes), part) });
        counts.zip(datatypes).try_fold(0u64, |sum, (count, it)| sum.checked_add(library.bytes(count, it)?))
    }
}

/// None if the call has no data, or the process is in the root's group of an intercommunicator.
#[inline(always)]
pub fn of(call: &Call, library: &Library, flow: Flow) -> Option<Traffic> {
    let (communicator, root) = (call.word(Role::comm), usize::try_from(call.int(Role::root)).ok()?);
    let share = |buffer: &Buffer| buffer.share(call, library);
    let total = |buffer: &Buffer, parts: Option<usize>| buffer.total(call, library, parts?);
    let both = |bytes| Traffic { share: bytes, given: bytes };
    let sent = if SENT.is_in_place(call) { &RECEIVED } else { &SENT };
    let is_uneven = call.has(Role::counts);
    Some(match flow {
        Flow::Barrier | Flow::NoData => return None,
        Flow::Broadcast | Flow::Reduce | Flow::ReduceToAll | Flow::Scan | Flow::GatherToNeighbors => {
            both(share(&SENT)?)
        }
        Flow::Gather => both(share(sent)?),
        Flow::GatherToAll if call.has(Role::recvcounts) => both(share(sent)?),
        Flow::GatherToAll => Traffic { share: share(&RECEIVED)?, given: share(sent)? },
        Flow::Scatter => {
            let share = share(if RECEIVED.is_in_place(call) { &SENT } else { &RECEIVED })?;
            let is_root = library.rank(communicator)? == root && !library.is_inter(communicator)?;
            Traffic { share, given: if is_root { total(&SENT, library.size(communicator))? } else { share } }
        }
        Flow::AllToAll => {
            let peers = library.peers(communicator);
            let share = if is_uneven { total(&RECEIVED, peers) } else { share(&RECEIVED) };
            Traffic { share: share?, given: total(sent, peers)? }
        }
        Flow::ReduceScatter | Flow::AllToNeighbors => {
            let parts = if flow == Flow::ReduceScatter { Library::size } else { Library::neighbors };
            let given = total(&SENT, parts(library, communicator))?;
            Traffic { share: if is_uneven { given } else { share(&SENT)? }, given }
        }
    })
}

/// It is the same in all members. One that needs no data from another may leave before that has entered.
#[inline(always)]
pub fn pattern(call: &Call, flow: Flow, traffic: Option<&Traffic>) -> Pattern {
    let all_have_data =
        traffic.is_some_and(|it| it.share > 0) && !call.has(Role::counts) && !call.has(Role::recvcounts);
    match flow {
        Flow::Barrier => Pattern::All,
        _ if !all_have_data => Pattern::Loose,
        Flow::Broadcast | Flow::Scatter => Pattern::FromRoot,
        Flow::Reduce | Flow::Gather => Pattern::ToRoot,
        Flow::ReduceToAll | Flow::ReduceScatter | Flow::GatherToAll | Flow::AllToAll => Pattern::All,
        Flow::NoData | Flow::Scan | Flow::GatherToNeighbors | Flow::AllToNeighbors => Pattern::Loose,
    }
}

//! The words in which the table describes a call.

/// What a parameter is. The table has `_` for those that we only hand on.
#[derive(Clone, Copy)]
#[allow(non_camel_case_types)]
pub enum Role {
    /// The buffer that is sent from, or the only one. The next four describe it.
    buffer,
    count,
    counts,
    datatype,
    datatypes,
    /// The buffer that is received into, where a call has two.
    recvbuf,
    recvcount,
    recvcounts,
    recvtype,
    recvtypes,
    partitions,
    dest,
    tag,
    source,
    recvtag,
    root,
    stringtag,
    comm,
    window,
    file,
    /// Where the call puts a communicator, a window or a session that it has made.
    made,
    /// Where the call puts a file that it has opened.
    opened,
    /// Where the communicator, window or session is that the call frees.
    freed,
    /// Where the file is that the call closes.
    closed,
    /// Where the call puts the request of the operation that it has begun.
    request,
    /// Where the call puts a persistent request.
    persistent,
    /// Where requests are that exist already: `length` of them, or else one.
    requests,
    length,
    /// A request that is passed by value.
    handle,
    message,
    flag,
    index,
    outcount,
    indices,
    /// The ends of a range of partitions.
    low,
    high,
    statuses,
    status,
}

/// When a send may complete.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Standard,
    /// Whatever the receiver does.
    Buffered,
    /// Not before the receive is posted.
    Synchronous,
}

/// How a collective operation moves data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// None, and nobody leaves before all have entered.
    Barrier,
    /// None, and a member may leave at any time.
    NoData,
    Broadcast,
    Reduce,
    ReduceToAll,
    ReduceScatter,
    Scan,
    Gather,
    GatherToAll,
    Scatter,
    AllToAll,
    GatherToNeighbors,
    AllToNeighbors,
}

/// What a call does. Its roles tell the blocking, the non-blocking and the persistent form apart.
#[derive(Clone, Copy)]
pub enum Action {
    /// Nothing that waits for another process.
    Plain,
    /// A question that the library answers from its own memory.
    Query,
    /// It may wait for processes that we cannot name.
    Blocks,
    Init,
    Finalize,
    Send(Mode),
    Receive,
    SendReceive,
    Probe,
    ReceiveProbed,
    InitPartitioned,
    MarkReady,
    Start,
    /// Waits for requests.
    Complete,
    /// Completes those requests that need no waiting.
    Test,
    FreeRequest,
    /// Is called in a loop until something has happened, which its flag tells if it has one.
    Poll,
    Collective(Flow),
    /// All members of a communicator make another with the same members, or a window or a file.
    Duplicate,
    /// All members of a communicator make others from some of its members.
    Subdivide,
    /// The members of a new communicator make it, and nobody else takes part.
    Assemble,
    /// Frees a communicator, which waits for nobody.
    Free,
    /// Frees something together with its other members.
    Close,
    /// Reads or writes another process's window.
    Access,
    FileAccess,
    CollectiveFileAccess,
}

/// As many words as the longest call takes. For a shorter one the rest are the caller's stack, and go unused.
pub type Arguments = [usize; 13];

/// A row of the table. It holds no pointer, so the loader has nothing to do for it.
pub struct Signature {
    pub action: Action,
    positions: [u8; Role::status as usize + 1],
}

impl Signature {
    pub const fn new(action: Action, parameters: &[Option<Role>]) -> Self {
        assert!(parameters.len() <= size_of::<Arguments>() / size_of::<usize>());
        let (mut positions, mut position) = ([u8::MAX; _], 0);
        while position < parameters.len() {
            if let Some(role) = parameters[position] {
                assert!(positions[role as usize] == u8::MAX);
                positions[role as usize] = position as u8;
            }
            position += 1;
        }
        Self { action, positions }
    }

    /// Past the arguments if the call has no such parameter.
    #[inline(always)]
    pub fn position(&self, role: Role) -> usize {
        self.positions[role as usize].into()
    }
}

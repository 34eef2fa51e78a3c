//! OTF2's events and definitions, as far as we write them. The numbers of the enumerations are the format's.

use std::ffi::CString;

/// The number of a definition among those of its kind.
pub type Ref = u32;
/// In place of a reference, or of a root.
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    Uint = 4,
    Int = 8,
    Double = 10,
    String = 11,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Paradigm {
    User = 1,
    Compiler = 2,
    OpenMp = 3,
    Mpi = 4,
    Cuda = 5,
    Pthread = 7,
    Hip = 23,
    Kokkos = 24,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Function = 1,
    Wrapper = 2,
    Barrier = 15,
    OneToAll = 23,
    AllToOne = 24,
    AllToAll = 25,
    OtherCollective = 26,
    FileIo = 27,
    PointToPoint = 28,
    OneSided = 29,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Barrier,
    Bcast,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    Alltoallw,
    Allreduce,
    Reduce,
    ReduceScatter,
    Scan,
    Exscan,
    ReduceScatterBlock,
    CreateHandle,
    DestroyHandle,
}

#[derive(Clone, Copy)]
pub enum LocationKind {
    Thread = 1,
    Stream = 2,
    Metric = 3,
}

/// A field of a region.
#[derive(Clone, Copy)]
pub struct Attribute {
    pub key: Ref,
    pub kind: Type,
    pub bits: u64,
}

#[derive(Clone, Copy)]
pub struct Message {
    /// By its rank in the communicator.
    pub peer: u32,
    pub communicator: Ref,
    pub tag: u32,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
pub struct Collective {
    pub operation: Operation,
    pub communicator: Ref,
    pub root: u32,
    pub sent: u64,
    pub received: u64,
}

/// An event. The last number in those of MPI is a request's.
pub enum Record {
    Enter(Ref, Vec<Attribute>),
    Leave(Ref, Vec<Attribute>),
    Metric(Ref, f64),
    Send(Message),
    Isend(Message, u64),
    IsendComplete(u64),
    Recv(Message),
    IrecvRequest(u64),
    Irecv(Message, u64),
    Cancelled(u64),
    CollectiveBegin,
    CollectiveEnd(Collective),
    CollectiveRequest(u64),
    CollectiveComplete(Collective, u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Region {
    pub name: Ref,
    pub function: Ref,
    pub category: Ref,
    pub role: Role,
    pub paradigm: Paradigm,
    pub file: Ref,
    pub line: u32,
}

/// A definition, after its own number. Every name is a reference to a string.
pub enum Definition {
    Clock {
        start_ns: u64,
        length_ns: u64,
        start_unix_ns: u64,
    },
    String(Ref, CString),
    /// That MPI is in use, with its name.
    Mpi(Ref),
    Attribute {
        id: Ref,
        name: Ref,
        unit: Ref,
        kind: Type,
    },
    /// A host, or with no parent the whole machine.
    Node {
        id: Ref,
        name: Ref,
        class: Ref,
        parent: Ref,
    },
    /// A process, or with a creator that one's devices.
    Process {
        id: Ref,
        name: Ref,
        node: Ref,
        creator: Ref,
    },
    Location {
        id: u64,
        name: Ref,
        kind: LocationKind,
        events: u64,
        process: Ref,
    },
    Region(Ref, Region),
    /// The location of each rank.
    Ranks {
        id: Ref,
        name: Ref,
        locations: Vec<u64>,
    },
    Group {
        id: Ref,
        name: Ref,
        ranks: Vec<u64>,
    },
    Communicator {
        id: Ref,
        name: Ref,
        group: Ref,
    },
    Quantity {
        id: Ref,
        name: Ref,
        description: Ref,
        unit: Ref,
    },
    MetricClass {
        id: Ref,
        quantity: Ref,
    },
    MetricInstance {
        id: Ref,
        class: Ref,
        location: u64,
        process: Ref,
    },
}

/// OTF2's strings end at a zero byte.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

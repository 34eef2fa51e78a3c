//! The questions that we ask the MPI library. It answers all of them from the process's own memory.

use std::ffi::{c_char, c_int};
use std::mem::transmute;
use std::sync::OnceLock;

use super::abi::{Abi, Handle};
use crate::next;

pub const SUCCESS: c_int = 0;

/// A function that answers about a handle in its second parameter, if the library has it.
type Question<T> = Option<extern "C" fn(Handle, &mut T) -> c_int>;

fn ask<T: Default>(question: Question<T>, handle: Handle) -> Option<T> {
    let mut answer = T::default();
    (question?(handle, &mut answer) == SUCCESS).then_some(answer)
}

/// It aborts on a bad handle, so it is asked only about those that a call has just taken.
pub struct Library {
    pub abi: Option<Abi>,
    type_size: Question<i64>,
    error_class: Question<c_int>,
    query_thread: Option<extern "C" fn(&mut c_int) -> c_int>,
    comm_rank: Question<c_int>,
    comm_size: Question<c_int>,
    comm_remote_size: Question<c_int>,
    comm_test_inter: Question<c_int>,
    comm_group: Question<Handle>,
    comm_remote_group: Question<Handle>,
    comm_get_parent: Option<extern "C" fn(&mut Handle) -> c_int>,
    group_rank: Question<c_int>,
    group_size: Question<c_int>,
    group_free: Option<extern "C" fn(&mut Handle) -> c_int>,
    group_translate: Option<extern "C" fn(Handle, c_int, *const c_int, Handle, *mut c_int) -> c_int>,
    group_of_session: Option<extern "C" fn(Handle, *const c_char, &mut Handle) -> c_int>,
    topology: Question<c_int>,
    cartesian_dimensions: Question<c_int>,
    graph_neighbors: Option<extern "C" fn(Handle, c_int, &mut c_int) -> c_int>,
    distributed_neighbors: Option<extern "C" fn(Handle, &mut c_int, &mut c_int, &mut c_int) -> c_int>,
}

static LIBRARY: OnceLock<Library> = OnceLock::new();

impl Library {
    #[inline]
    pub fn get() -> Option<&'static Self> {
        LIBRARY.get()
    }

    /// Calls nothing of MPI's. The search is outside the cell, since it takes the loader's lock.
    #[allow(clippy::missing_transmute_annotations)]
    pub fn load() {
        if Self::get().is_some() {
            return;
        }
        // SAFETY: each field has the type that the standard gives its function. A handle in a word is as good as a
        // shorter one, and a shorter one that is put in a word of zeros is the same number.
        let library = unsafe {
            Self {
                abi: Abi::of(next::find(c"PMPI_Comm_rank")),
                type_size: transmute(next::find(c"PMPI_Type_size_x")),
                error_class: transmute(next::find(c"PMPI_Error_class")),
                query_thread: transmute(next::find(c"PMPI_Query_thread")),
                comm_rank: transmute(next::find(c"PMPI_Comm_rank")),
                comm_size: transmute(next::find(c"PMPI_Comm_size")),
                comm_remote_size: transmute(next::find(c"PMPI_Comm_remote_size")),
                comm_test_inter: transmute(next::find(c"PMPI_Comm_test_inter")),
                comm_group: transmute(next::find(c"PMPI_Comm_group")),
                comm_remote_group: transmute(next::find(c"PMPI_Comm_remote_group")),
                comm_get_parent: transmute(next::find(c"PMPI_Comm_get_parent")),
                group_rank: transmute(next::find(c"PMPI_Group_rank")),
                group_size: transmute(next::find(c"PMPI_Group_size")),
                group_free: transmute(next::find(c"PMPI_Group_free")),
                group_translate: transmute(next::find(c"PMPI_Group_translate_ranks")),
                group_of_session: transmute(next::find(c"PMPI_Group_from_session_pset")),
                topology: transmute(next::find(c"PMPI_Topo_test")),
                cartesian_dimensions: transmute(next::find(c"PMPI_Cartdim_get")),
                graph_neighbors: transmute(next::find(c"PMPI_Graph_neighbors_count")),
                distributed_neighbors: transmute(next::find(c"PMPI_Dist_graph_neighbors_count")),
            }
        };
        LIBRARY.get_or_init(|| library);
    }

    /// The size of so many elements. The type of none may be invalid.
    #[inline]
    pub fn bytes(&self, count: i64, datatype: Handle) -> Option<u64> {
        match count {
            0 => Some(0),
            _ => count.checked_mul(ask(self.type_size, datatype)?)?.try_into().ok(),
        }
    }

    pub fn error_class(&self, code: c_int) -> Option<c_int> {
        ask(self.error_class, code as Handle)
    }

    /// Whether a receive that ended with this code has taken its message.
    #[inline]
    pub fn has_delivered(&self, code: c_int) -> bool {
        code == SUCCESS
            || self.abi.as_ref().is_some_and(|it| self.error_class(code) == Some(it.error_truncated))
    }

    /// Whether several threads may be in MPI at once.
    pub fn is_concurrent(&self) -> bool {
        const MULTIPLE: c_int = 3;
        let mut level = MULTIPLE;
        self.query_thread.map(|query| query(&mut level));
        level >= MULTIPLE
    }

    pub fn is_spawned(&self, abi: &Abi) -> bool {
        let mut parent = 0;
        self.comm_get_parent.is_some_and(|it| it(&mut parent) == SUCCESS && parent != abi.no_communicator)
    }

    pub fn rank(&self, communicator: Handle) -> Option<usize> {
        ask(self.comm_rank, communicator)?.try_into().ok()
    }

    /// The size of the process's own group.
    pub fn size(&self, communicator: Handle) -> Option<usize> {
        ask(self.comm_size, communicator)?.try_into().ok()
    }

    pub fn is_inter(&self, communicator: Handle) -> Option<bool> {
        Some(ask(self.comm_test_inter, communicator)? != 0)
    }

    /// How many ranks a call can address.
    pub fn peers(&self, communicator: Handle) -> Option<usize> {
        let size = if self.is_inter(communicator)? { self.comm_remote_size } else { self.comm_size };
        ask(size, communicator)?.try_into().ok()
    }

    /// How many neighbors the process sends to.
    pub fn neighbors(&self, communicator: Handle) -> Option<usize> {
        let (mut count, cartesian) = (0, if self.abi.as_ref()?.is_mpich { 2 } else { 1 });
        let code = match ask(self.topology, communicator)? {
            kind if kind == cartesian => {
                return Some(2 * ask(self.cartesian_dimensions, communicator)? as usize);
            }
            1 | 2 => self.graph_neighbors?(communicator, ask(self.comm_rank, communicator)?, &mut count),
            3 => self.distributed_neighbors?(communicator, &mut 0, &mut count, &mut 0),
            _ => return None,
        };
        (code == SUCCESS).then_some(count as usize)
    }

    pub fn group(&self, communicator: Handle) -> Option<Group<'_>> {
        Some(Group(self, ask(self.comm_group, communicator)?))
    }

    pub fn remote_group(&self, communicator: Handle) -> Option<Group<'_>> {
        Some(Group(self, ask(self.comm_remote_group, communicator)?))
    }

    /// All processes of the job.
    pub fn group_of_session(&self, session: Handle) -> Option<Group<'_>> {
        let mut group = 0;
        (self.group_of_session?(session, c"mpi://WORLD".as_ptr(), &mut group) == SUCCESS)
            .then(|| Group(self, group))
    }
}

/// A group of processes that we have asked for, and must free.
pub struct Group<'a>(&'a Library, Handle);

impl Group<'_> {
    pub fn rank(&self) -> Option<u32> {
        ask(self.0.group_rank, self.1)?.try_into().ok()
    }

    pub fn size(&self) -> Option<u32> {
        ask(self.0.group_size, self.1)?.try_into().ok()
    }

    /// The ranks of its members in another group, if all are in that.
    pub fn ranks_in(&self, other: &Self) -> Option<Vec<u32>> {
        let own = Vec::from_iter(0..self.size()? as c_int);
        let mut ranks = vec![-1; own.len()];
        self.0.group_translate?(self.1, own.len() as c_int, own.as_ptr(), other.1, ranks.as_mut_ptr());
        ranks.into_iter().map(|rank| rank.try_into().ok()).collect()
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        self.0.group_free.map(|free| free(&mut self.1));
    }
}

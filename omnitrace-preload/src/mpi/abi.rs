//! The two binary interfaces of MPI: their constants, the size of a handle and the layout of a status.

use std::ffi::{CStr, c_int};

use crate::next::{self, real_dlsym};

/// A communicator, a request or the like. It is a pointer in Open MPI and, but for a file, an `int` in MPICH.
pub type Handle = usize;

/// Room for one `MPI_Status`.
pub type StatusRoom = [u64; 3];

/// What a status says.
#[derive(Clone, Copy)]
pub struct Status {
    pub source: c_int,
    pub tag: c_int,
    pub error: c_int,
    pub bytes: u64,
    pub is_cancelled: bool,
}

/// The binary interface of Open MPI, or that which MPICH shares with Intel MPI, MVAPICH and Cray's.
pub struct Abi {
    pub is_mpich: bool,
    pub world: Handle,
    pub alone: Handle,
    pub no_communicator: Handle,
    pub no_request: Handle,
    /// Open MPI gives it to every operation that it finishes at once.
    empty_request: Handle,
    pub no_process: c_int,
    pub status_ignore: usize,
    pub status_size: usize,
    pub error_truncated: c_int,
    pub error_in_status: c_int,
    pub error_pending: c_int,
}

impl Abi {
    const MPICH: Self = Self {
        is_mpich: true,
        world: 0x4400_0000,
        alone: 0x4400_0001,
        no_communicator: 0x0400_0000,
        no_request: 0x2c00_0000,
        empty_request: 0,
        no_process: -1,
        status_ignore: 1,
        status_size: 20,
        error_truncated: 14,
        error_in_status: 17,
        error_pending: 18,
    };

    /// It goes by a symbol of the library that `function` is in. One that translates between interfaces has loaded
    /// another MPI behind it, whose handles the program never sees.
    pub fn of(function: usize) -> Option<Self> {
        let (base, path) = next::object_of(function)?;
        let has = |name| next::object_of(next::find(name)).is_some_and(|(it, _)| it == base);
        // SAFETY: the name ends in NUL. The program's own copy of a variable comes before the library's.
        let variable = |name: &CStr| match unsafe { real_dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr() {
            0 => next::find(name),
            address => address,
        };
        // A build of either for the standard interface of MPI 5.
        if path.to_string_lossy().contains("libmpi_abi") {
            return None;
        }
        if !has(c"ompi_mpi_comm_world") {
            return has(c"MPIR_Dup_fn").then_some(Self::MPICH);
        }
        Some(Self {
            is_mpich: false,
            world: variable(c"ompi_mpi_comm_world"),
            alone: variable(c"ompi_mpi_comm_self"),
            no_communicator: variable(c"ompi_mpi_comm_null"),
            no_request: variable(c"ompi_request_null"),
            empty_request: variable(c"ompi_request_empty"),
            no_process: -2,
            status_ignore: 0,
            status_size: 24,
            error_truncated: 15,
            error_in_status: 18,
            error_pending: 19,
        })
        .filter(|abi| abi.world != 0)
    }

    /// The handle that was passed in a word, whose other bits may hold anything.
    #[inline]
    pub fn handle(&self, word: usize) -> Handle {
        if self.is_mpich { word as u32 as usize } else { word }
    }

    /// # Safety
    ///
    /// The array has such an element.
    #[inline]
    pub unsafe fn handle_in(&self, array: usize, index: usize) -> Handle {
        // SAFETY: the caller vouches for it.
        unsafe {
            match self.is_mpich {
                true => (array as *const u32).add(index).read() as usize,
                false => (array as *const usize).add(index).read(),
            }
        }
    }

    /// Whether a new request is one of those that stand for any operation that is complete already.
    #[inline]
    pub fn is_finished(&self, request: Handle) -> bool {
        if self.is_mpich { request >> 30 == 1 } else { request == self.empty_request }
    }

    /// # Safety
    ///
    /// The library has filled in this element of the array.
    #[inline]
    pub unsafe fn status_in(&self, array: usize, index: usize) -> Status {
        let status = (array + index * self.status_size) as *const c_int;
        // SAFETY: the caller vouches for it.
        let int = |index| unsafe { status.add(index).read() };
        let (first, low, high, is_cancelled) = match self.is_mpich {
            true => (2, int(0) as u32, int(1) as u32 >> 1, int(1) & 1 != 0),
            false => (0, int(4) as u32, int(5) as u32, int(3) != 0),
        };
        let bytes = u64::from(high) << 32 | u64::from(low);
        Status { source: int(first), tag: int(first + 1), error: int(first + 2), bytes, is_cancelled }
    }
}

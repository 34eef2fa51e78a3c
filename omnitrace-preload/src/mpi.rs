//! MPI's calls, for any implementation and with none of their headers.
//!
//! Every argument is a pointer or an integer, so all are handed on as words, whatever a handle is. The `PMPI_` names
//! are wrapped too, since the Fortran bindings call those.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::mem::transmute;

use omnitrace_core::foreign::{self, Order, Token, Value, argument};

use self::Bytes::*;
use crate::next::{Next, real_dlsym};
use crate::region::{self, MPI, Site};

/// As many words as the longest call takes. For a shorter one the rest are the caller's stack, and go unused.
type Arguments = [usize; 12];
#[rustfmt::skip]
type Call = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize) -> c_int;

/// Which arguments give a call's bytes. MPI aborts on a datatype that the call itself ignores, so none such is asked.
enum Bytes {
    No,
    /// None, but the rank is known after it.
    Starts,
    /// A count, with its datatype after it.
    Count(usize),
    /// An array with a count for each rank, its datatype and the communicator.
    Counts(usize, usize, usize),
    /// The root, which is negative for those who take no part.
    Rooted(usize, &'static Bytes),
    /// A buffer; then what holds usually, and what holds if that is `MPI_IN_PLACE`.
    InPlace(usize, &'static Bytes, &'static Bytes),
}

/// Calls `int function(handle, int *)`.
fn ask(function: &Next, handle: usize) -> Option<c_int> {
    // SAFETY: the callers name functions of this type, and handles that a call has just taken.
    let function =
        unsafe { transmute::<usize, Option<extern "C" fn(usize, &mut c_int) -> c_int>>(function.address()) };
    let mut answer = 0;
    (function?(handle, &mut answer) == 0).then_some(answer)
}

static TYPE_SIZE: Next = Next::new(c"PMPI_Type_size");
static COMM_SIZE: Next = Next::new(c"PMPI_Comm_size");
static COMM_RANK: Next = Next::new(c"PMPI_Comm_rank");
static IS_INTER: Next = Next::new(c"PMPI_Comm_test_inter");

impl Bytes {
    fn of(&self, words: &Arguments) -> Option<u64> {
        let times = |count: i64, datatype| match count {
            0 => Some(0),
            _ => u64::try_from(count.checked_mul(ask(&TYPE_SIZE, datatype)?.into())?).ok(),
        };
        match *self {
            No | Starts => None,
            Count(at) => times((words[at] as c_int).into(), words[at + 1]),
            Counts(at, datatype, communicator) => {
                let ranks = (ask(&IS_INTER, words[communicator])? == 0)
                    .then(|| ask(&COMM_SIZE, words[communicator]))??;
                // SAFETY: the call has just read as many.
                let counts = unsafe { std::slice::from_raw_parts(words[at] as *const c_int, ranks as usize) };
                times(counts.iter().copied().map(i64::from).sum(), words[datatype])
            }
            Rooted(root, bytes) => (words[root] as c_int >= 0).then(|| bytes.of(words))?,
            // It is 1 in Open MPI, and -1 in MPICH.
            InPlace(buffer, usual, in_place) => {
                if [1, usize::MAX].contains(&words[buffer]) { in_place } else { usual }.of(words)
            }
        }
    }
}

fn tell_rank() -> Option<()> {
    const MPICH_WORLD: usize = 0x4400_0000;
    // SAFETY: the name ends in NUL. The program's own copy of a variable comes before the library's.
    let find = |name: &'static CStr| match unsafe { real_dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr() {
        0 => Some(Next::new(name).address()).filter(|&address| address != 0),
        address => Some(address),
    };
    let world = find(c"ompi_mpi_comm_world").or_else(|| find(c"MPIR_Dup_fn").map(|_| MPICH_WORLD))?;
    foreign::order(Order::Rank(ask(&COMM_RANK, world)? as u32, ask(&COMM_SIZE, world)? as u32));
    Some(())
}

thread_local! {
    /// Where on the stack the thread's outermost call stands, and its region. A call inside it is the library's own, or
    /// another tool's.
    static OUTERMOST: Cell<Option<(usize, Token)>> = const { Cell::new(None) };
}

/// Ends the outermost call when an error handler throws through it.
struct Outermost;

impl Outermost {
    /// None inside another call. One that is no further up the stack than this has been left by `longjmp`.
    #[inline(always)]
    fn begin(place: usize, site: &Site) -> Option<Self> {
        match OUTERMOST.get() {
            Some((outer, _)) if outer > place => return None,
            Some((_, abandoned)) => region::end(abandoned, &[]),
            None => {}
        }
        OUTERMOST.set(Some((place, site.begin())));
        Some(Self)
    }

    #[inline(always)]
    fn take_region() -> Token {
        OUTERMOST.take().map_or(Token::NONE, |(_, token)| token)
    }
}

impl Drop for Outermost {
    #[inline(always)]
    fn drop(&mut self) {
        region::end(Self::take_region(), &[]);
    }
}

#[inline(never)]
unsafe fn wrap(next: &Next, site: &Site, bytes: &Bytes, words: Arguments) -> c_int {
    const MPI_ERR_OTHER: c_int = 15;
    // SAFETY: see `Arguments`.
    let Some(call) = (unsafe { transmute::<usize, Option<Call>>(next.address()) }) else {
        return MPI_ERR_OTHER;
    };
    let outermost = Outermost::begin((&raw const words).addr(), site);
    let [a, b, c, d, e, f, g, h, i, j, k, l] = words;
    // SAFETY: the arguments are the program's.
    let status = unsafe { call(a, b, c, d, e, f, g, h, i, j, k, l) };
    if outermost.is_some() {
        let token = Outermost::take_region();
        if token != Token::NONE {
            let bytes = (status == 0).then(|| bytes.of(&words)).flatten();
            region::end(
                token,
                bytes.map(|it| argument("bytes", Value::Uint(it))).unwrap_or_default().words(),
            );
        }
        if matches!(bytes, Starts) && status == 0 {
            foreign::protect_host(tell_rank);
        }
    }
    status
}

macro_rules! calls {
    ($($name:ident: $bytes:expr;)+) => {$(
        calls!(@one "", $name, $bytes);
        calls!(@one "P", $name, $bytes);
    )+};
    (@one $prefix:literal, $name:ident, $bytes:expr) => {
        const _: () = {
            #[unsafe(export_name = concat!($prefix, stringify!($name)))]
            #[allow(clippy::too_many_arguments)]
            unsafe extern "C-unwind" fn wrapper(
                a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
                g: usize, h: usize, i: usize, j: usize, k: usize, l: usize,
            ) -> c_int {
                // SAFETY: the text ends in its only NUL.
                static NEXT: Next = Next::new(unsafe { CStr::from_bytes_with_nul_unchecked(concat!($prefix, stringify!($name), "\0").as_bytes()) });
                static SITE: Site = Site::new(&MPI, stringify!($name));
                // SAFETY: the arguments are the program's.
                unsafe { wrap(&NEXT, &SITE, const { &$bytes }, [a, b, c, d, e, f, g, h, i, j, k, l]) }
            }
        };
    };
}

calls! {
    MPI_Init: Starts;
    MPI_Init_thread: Starts;
    MPI_Finalize: No;
    MPI_Barrier: No;
    MPI_Ibarrier: No;
    MPI_Wait: No;
    MPI_Waitall: No;
    MPI_Waitany: No;
    MPI_Waitsome: No;
    MPI_Probe: No;
    MPI_Send: Count(1);
    MPI_Bsend: Count(1);
    MPI_Ssend: Count(1);
    MPI_Rsend: Count(1);
    MPI_Isend: Count(1);
    MPI_Issend: Count(1);
    MPI_Recv: Count(1);
    MPI_Irecv: Count(1);
    MPI_Sendrecv: Count(1);
    MPI_Sendrecv_replace: Count(1);
    MPI_Allreduce: Count(2);
    MPI_Iallreduce: Count(2);
    MPI_Scan: Count(2);
    MPI_Exscan: Count(2);
    MPI_Reduce_scatter_block: Count(2);
    MPI_Bcast: Rooted(3, &Count(1));
    MPI_Ibcast: Rooted(3, &Count(1));
    MPI_Reduce: Rooted(5, &Count(2));
    MPI_Ireduce: Rooted(5, &Count(2));
    MPI_Gather: Rooted(6, &InPlace(0, &Count(1), &Count(4)));
    MPI_Gatherv: Rooted(7, &InPlace(0, &Count(1), &No));
    MPI_Scatter: Rooted(6, &InPlace(3, &Count(4), &Count(1)));
    MPI_Scatterv: Rooted(7, &InPlace(4, &Count(5), &No));
    MPI_Allgather: Count(4);
    MPI_Allgatherv: InPlace(0, &Count(1), &No);
    MPI_Alltoall: Count(4);
    MPI_Alltoallv: Counts(5, 7, 8);
    MPI_Reduce_scatter: Counts(2, 3, 5);
}

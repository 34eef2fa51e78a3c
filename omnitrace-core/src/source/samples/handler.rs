//! The signal handler, and the timers that call it. Nothing here allocates or locks in the handler.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::time::Duration;

use framehop::{CacheNative, MustNotAllocateDuringUnwind, UnwindRegsNative, Unwinder as _};
use omnitrace_journal::format::record::Sample;
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os::{self, ForkMutex, NewChild, OwnStack};
use omnitrace_recorder::shadow::Shadow;
use omnitrace_recorder::tallies;

use super::modules;
use super::signal::{self, system_call};

/// The innermost frames that a sample keeps.
const FRAMES: usize = 256;
const QUEUE_WORDS: usize = 1 << 13;
/// A sample's number of words, its head, and as many regions and frames as it can have.
const SAMPLE_WORDS: usize = 1 + 6 + 64 + FRAMES;

/// The handler unwinds on a stack of this size, so the thread needs room only for the kernel's frame.
const STACK_BYTES: usize = 128 << 10;

/// Returns whether it worked.
pub fn install() -> bool {
    signal::install(handle)
}

pub fn is_installed() -> bool {
    signal::is_handled_by(handle)
}

/// What a timer's signal carries. It is never freed, since a signal may outlive its timer.
struct Target {
    /// The thread that may use the cells; 0 while nobody may.
    tid: AtomicU32,
    in_handler: AtomicU32,
    own: UnsafeCell<Own>,
    stack: UnsafeCell<OwnStack>,
    written: AtomicUsize,
    read: AtomicUsize,
    queue: Box<[AtomicU64]>,
}

struct Own {
    shadow: Arc<Shadow>,
    real_time: bool,
    /// The thread's CPU time and the monotonic clock at the previous sample.
    last: [u64; 2],
    cache: CacheNative<MustNotAllocateDuringUnwind>,
}

// SAFETY: `tid` and `in_handler` say who may use the cells.
unsafe impl Sync for Target {}

/// The targets that can be used again.
static SPARE: ForkMutex<Vec<&'static Target>> = ForkMutex::new(Vec::new());

pub fn forget_parent(child: NewChild) {
    SPARE.reset(child, Vec::new());
}

pub struct Timer {
    id: libc::timer_t,
    target: &'static Target,
}

// SAFETY: a timer belongs to the process, and its target is shared through atomics.
unsafe impl Send for Timer {}

impl Timer {
    pub fn start(tid: u32, shadow: Arc<Shadow>, period: Duration, real_time: bool) -> Option<Self> {
        let cpu_clock = os::tasks::cpu_clock(tid);
        let last = [cpu_clock, libc::CLOCK_MONOTONIC].map(os::clock_ns);
        let own = Own { shadow, real_time, last, cache: CacheNative::new_in() };
        let spare = SPARE.lock().pop_if(|it| it.in_handler.load(SeqCst) == 0);
        let target: &Target = match spare {
            Some(target) => {
                // SAFETY: its tid is 0 and no handler is in it, so none will touch this.
                unsafe { *target.own.get() = own };
                target.read.store(target.written.load(Relaxed), Relaxed);
                target
            }
            None => {
                let (tid, in_handler, written, read) = Default::default();
                let (own, stack) = (own.into(), OwnStack::new(STACK_BYTES)?.into());
                let queue = (0..QUEUE_WORDS).map(|_| AtomicU64::new(0)).collect();
                Box::leak(Box::new(Target { tid, in_handler, own, stack, written, read, queue }))
            }
        };
        target.tid.store(tid, SeqCst);
        // SAFETY: every pointer is to a local value, but for the target, which is never freed.
        unsafe {
            let (mut event, mut id): (libc::sigevent, _) = (zeroed(), ptr::null_mut());
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal::NUMBER);
            (event.sigev_notify_thread_id, event.sigev_value.sival_ptr) =
                (tid as c_int, ptr::from_ref(target).cast_mut().cast());
            if libc::timer_create(
                if real_time { libc::CLOCK_MONOTONIC } else { cpu_clock },
                &mut event,
                &mut id,
            ) != 0
            {
                retire(target);
                return None;
            }
            let time =
                libc::timespec { tv_sec: period.as_secs() as _, tv_nsec: period.subsec_nanos().into() };
            libc::timer_settime(
                id,
                0,
                &libc::itimerspec { it_interval: time, it_value: time },
                ptr::null_mut(),
            );
            Some(Self { id, target })
        }
    }

    /// Gives each sample with its regions, and its addresses from the innermost.
    pub fn drain(&mut self, mut take: impl FnMut(Sample, &[u64], &[u64])) {
        let Target { written, read, queue, .. } = self.target;
        let word = |at: usize| queue[at % QUEUE_WORDS].load(Relaxed);
        while read.load(Relaxed) != written.load(Acquire) {
            let at = read.load(Relaxed);
            let words = Vec::from_iter((1..word(at) as usize).map(|offset| word(at + offset)));
            read.store(at + 1 + words.len(), Release);
            if let Some((sample, rest)) = Sample::split(&words) {
                let (regions, addresses) = rest.split_at(sample.regions as usize);
                take(sample, regions, addresses);
            }
        }
    }
}

fn retire(target: &'static Target) {
    target.tid.store(0, SeqCst);
    SPARE.lock().push(target);
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::timer_delete(self.id) };
        retire(self.target);
    }
}

/// It uses no thread-local, not even `errno`: the program may have made the thread without the C library.
unsafe extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both structures, and a timer's signal carries its target. While the target's tid is
    // this thread's, its cells are this handler's, which does not interrupt itself.
    unsafe {
        if (*info).si_code != libc::SI_TIMER {
            return signal::pass_on(info, context);
        }
        let target = &*(*info).si_value().sival_ptr.cast::<Target>();
        target.in_handler.fetch_add(1, SeqCst);
        if target.tid.load(SeqCst) as isize == system_call(libc::SYS_gettid, [0; 4]) {
            let context = &(*context.cast::<libc::ucontext_t>()).uc_mcontext;
            (*target.stack.get()).run(&mut || sample(target, &mut *target.own.get(), context));
        }
        target.in_handler.fetch_sub(1, SeqCst);
    }
}

fn sample(target: &Target, own: &mut Own, context: &libc::mcontext_t) {
    let start = target.written.load(Relaxed);
    if start + SAMPLE_WORDS > target.read.load(Acquire) + QUEUE_WORDS {
        return tallies::count(Tally::SAMPLES);
    }
    let mut end = start + 1;
    let mut put = |word| {
        target.queue[end % QUEUE_WORDS].store(word, Relaxed);
        end += 1;
    };
    let now = [libc::CLOCK_THREAD_CPUTIME_ID, libc::CLOCK_MONOTONIC].map(os::clock_ns);
    let [cpu_ns, passed] = [0, 1].map(|at| now[at].saturating_sub(own.last[at]));
    own.last = now;
    // A timer on CPU time sees no waits, so their time must not go to the stack that follows them.
    let wall_ns = if own.real_time { passed } else { cpu_ns };
    let regions = own.shadow.names();
    let (thread, tid) = (own.shadow.number.into(), target.tid.load(Relaxed).into());
    let head = Sample { thread, tid, ns: now[1], wall_ns, cpu_ns, regions: regions.len() as u64 };
    head.words().into_iter().chain(regions.map(u64::from)).for_each(&mut put);

    let (address, registers) = registers(context);
    modules::with_unwinder(|unwinder| {
        let mut read = stack_reader();
        let mut frames = unwinder.iter_frames(address, registers, &mut own.cache, &mut read);
        std::iter::from_fn(|| frames.next().ok()?)
            .take(FRAMES)
            .for_each(|frame| put(frame.address_for_lookup()));
    });
    target.queue[start % QUEUE_WORDS].store((end - start) as u64, Relaxed);
    target.written.store(end, Release);
}

#[cfg(target_arch = "x86_64")]
fn registers(context: &libc::mcontext_t) -> (u64, UnwindRegsNative) {
    let [ip, sp, bp] =
        [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP].map(|at| context.gregs[at as usize] as u64);
    (ip, UnwindRegsNative::new(ip, sp, bp))
}

#[cfg(target_arch = "aarch64")]
fn registers(context: &libc::mcontext_t) -> (u64, UnwindRegsNative) {
    let mask = framehop::aarch64::PtrAuthMask((1 << 48) - 1);
    (
        context.pc,
        UnwindRegsNative::new_with_ptr_auth_mask(mask, context.regs[30], context.sp, context.regs[29]),
    )
}

/// Reads words of the stack. A wrong frame can lead anywhere, so the kernel is asked about each page first: given a
/// bad operation, `rt_sigprocmask` reads its argument and changes nothing.
fn stack_reader() -> impl FnMut(u64) -> Result<u64, ()> {
    let mut readable = 0;
    move |address| {
        // SAFETY: the call only reads, and then the word is known to be readable.
        unsafe {
            let probe = || {
                system_call(libc::SYS_rt_sigprocmask, [usize::MAX, address as usize, 0, 8])
                    == -libc::EINVAL as isize
            };
            if address < 4096 || address % 8 != 0 || address >> 12 != readable && !probe() {
                return Err(());
            }
            readable = address >> 12;
            Ok(ptr::with_exposed_provenance::<u64>(address as usize).read_volatile())
        }
    }
}

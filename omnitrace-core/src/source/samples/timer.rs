//! The timer of one thread. It takes only system calls, so a child can have one in its fork hook.

use std::ffi::c_int;

use omnitrace_recorder::os;

use super::plan::Plan;
use super::signal;
use crate::source::memory::system_call;

pub struct Timer(pub c_int);

impl Timer {
    /// The first signal comes at a random moment of a period. On CPU time the wait for a tick is a part of that.
    pub fn start(tid: u32, plan: &Plan) -> Option<Self> {
        let clock = if plan.is_real_time { libc::CLOCK_MONOTONIC } else { os::tasks::cpu_clock(tid) };
        let random = os::clock_ns(libc::CLOCK_MONOTONIC).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
        let first_ns = if plan.is_real_time {
            plan.period_ns
        } else {
            1 + random % (1 + plan.timer_ns() - plan.tick_ns)
        };
        let time = |ns: u64| libc::timespec {
            tv_sec: (ns / 1_000_000_000) as _,
            tv_nsec: (ns % 1_000_000_000) as _,
        };
        let times = libc::itimerspec { it_interval: time(plan.period_ns), it_value: time(first_ns) };
        // SAFETY: every pointer is to a local value, and all zeros are a valid event.
        unsafe {
            let (mut event, mut id): (libc::sigevent, c_int) = (std::mem::zeroed(), 0);
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal::NUMBER);
            event.sigev_notify_thread_id = tid as c_int;
            let arguments = [
                clock as usize,
                (&raw const event).expose_provenance(),
                (&raw mut id).expose_provenance(),
                0,
            ];
            let timer = (system_call(libc::SYS_timer_create, arguments) == 0).then(|| Self(id))?;
            let arguments = [id as usize, 0, (&raw const times).expose_provenance(), 0];
            (system_call(libc::SYS_timer_settime, arguments) == 0).then_some(timer)
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { system_call(libc::SYS_timer_delete, [self.0 as usize, 0, 0, 0]) };
    }
}

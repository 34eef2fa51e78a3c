//! Runs a program as if this process were not in between: signals reach it, and its end becomes ours.

#![allow(unsafe_code)]

use std::mem::zeroed;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, ptr};

use libc::{SIGCHLD, SIGCONT, SIGINT, SIGPIPE, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH};

/// A shell stops and continues a whole group, and has to see us stop. Every other signal is the program's.
const JOB_CONTROL: [libc::c_int; 4] = [SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU];

/// What we inherited for SIGPIPE. Rust ignores that signal before `main`, and gives a child the default.
static ON_BROKEN_PIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn remember() {
        // SAFETY: the call takes only numbers.
        ON_BROKEN_PIPE.store(unsafe { libc::signal(SIGPIPE, libc::SIG_IGN) }, Relaxed);
    }
    remember
};

/// Returns its process id and how it ended.
pub fn run(command: &mut Command) -> io::Result<(u32, ExitStatus)> {
    // SAFETY: every pointer is to a local value, and between fork and exec there are only system calls.
    unsafe {
        let (mut awaited, mut mask, mut info) = (zeroed(), zeroed(), zeroed::<libc::siginfo_t>());
        libc::sigfillset(&mut awaited);
        JOB_CONTROL.into_iter().for_each(|signal| _ = libc::sigdelset(&mut awaited, signal));
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut mask);
        let on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            // SIGKILL is the one signal that cannot be passed on.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::signal(SIGCHLD, on_child);
            libc::signal(SIGPIPE, ON_BROKEN_PIPE.load(Relaxed));
            libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
            Ok(())
        });
        let mut child = command.spawn()?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            let signal = libc::sigwaitinfo(&awaited, &mut info);
            // The terminal sends these to the program itself.
            let from_terminal =
                info.si_code == libc::SI_KERNEL && matches!(signal, SIGINT | SIGQUIT | SIGWINCH);
            if signal > 0 && signal != SIGCHLD && !from_terminal {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        };
        // What is pending was meant for the program. From here on, a signal stops the reports.
        while libc::sigtimedwait(&awaited, &mut info, &zeroed()) > 0 {}
        libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        Ok((child.id(), status))
    }
}

/// Whether `omnitrace run` ended so because it could not start its program. It has said why.
pub fn did_not_start(status: ExitStatus) -> bool {
    matches!(status.code(), Some(126 | 127))
}

/// Dies of the program's signal, if it had one.
pub fn exit_as(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // SAFETY: the calls take only numbers and a local value. Our core must not replace the program's.
        unsafe {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_SETMASK, &zeroed(), ptr::null_mut());
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// Runs `work` with every signal blocked, so that a thread which it starts takes none of the program's.
pub fn without_signals<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: every pointer is to a local value.
    unsafe {
        let (mut all, mut mask) = (zeroed(), zeroed());
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_BLOCK, &all, &mut mask);
        let result = work();
        libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        result
    }
}

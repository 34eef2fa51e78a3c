//! Runs a program as if this process were not in between: signals reach it, and its end becomes ours.

#![allow(unsafe_code)]

use std::mem::zeroed;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::{io, ptr};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};

/// Those that users, launchers and batch systems send.
const PASSED_ON: [libc::c_int; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];

/// Returns its process id and how it ended.
pub fn run(command: &mut Command) -> io::Result<(u32, ExitStatus)> {
    // SAFETY: every pointer is to a local value, and between fork and exec there are only system calls.
    unsafe {
        let (mut awaited, mut mask, mut info) = (zeroed(), zeroed(), zeroed::<libc::siginfo_t>());
        PASSED_ON.into_iter().chain([SIGCHLD]).for_each(|signal| _ = libc::sigaddset(&mut awaited, signal));
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut mask);
        let on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            // SIGKILL is the one signal that cannot be passed on.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::signal(SIGCHLD, on_child);
            libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
            Ok(())
        });
        let mut child = command.spawn()?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            let signal = libc::sigwaitinfo(&awaited, &mut info);
            // The terminal sends its keys' signals to the program itself.
            let from_keys = info.si_code == libc::SI_KERNEL && matches!(signal, SIGINT | SIGQUIT);
            if PASSED_ON.contains(&signal) && !from_keys {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        };
        // What is pending was meant for the program. From here on, a signal stops the reports.
        while libc::sigtimedwait(&awaited, &mut info, &zeroed()) > 0 {}
        libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        Ok((child.id(), status))
    }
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

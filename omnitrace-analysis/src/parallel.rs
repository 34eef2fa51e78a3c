//! Shares out the work on a run's processes among the cores.

use std::sync::mpsc::sync_channel;
use std::thread;

use crate::Error;

/// Each has some megabytes in use, and all share one scratch file.
const MOST_THREADS: usize = 8;
/// How many results a thread may be ahead of their collection.
const AHEAD: usize = 4;

/// Does `work` for each number below `count`. The calling thread `collect`s the results, in order.
pub fn each<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T, Error> + Sync,
    mut collect: impl FnMut(usize, T),
) -> Result<(), Error> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(count);
    thread::scope(|scope| {
        let start = |first: usize| {
            let ((sender, results), work) = (sync_channel(AHEAD), &work);
            let share =
                move || (first..count).step_by(threads).all(|number| sender.send(work(number)).is_ok());
            thread::Builder::new().spawn_scoped(scope, share).ok().map(|_| results)
        };
        let shares = Vec::from_iter((0..threads).map(|first| (threads > 1).then(|| start(first)).flatten()));
        for number in 0..count {
            let result = match &shares[number % threads] {
                None => work(number),
                Some(results) => match results.recv() {
                    Ok(result) => result,
                    // Its thread has panicked, which the scope hands on.
                    Err(_) => break,
                },
            };
            collect(number, result?);
        }
        Ok(())
    })
}

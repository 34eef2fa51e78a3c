//! Async functions on multi-threaded tokio, spans, flows, and the `tracing` layer.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Display;
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use omnitrace::component::TripCount;
use omnitrace::{Flow, Span, instrument};
use tracing::Instrument;

const PAUSE: Duration = Duration::from_millis(30);

#[instrument(name = "fetch", fields(number))]
async fn fetch(
    number: usize,
    unshared: Cell<u8>,
) -> Result<Box<dyn Display + Send>, Box<dyn Error + Send + Sync>> {
    if number == 0 {
        wait().await;
        return Ok(Box::new("none"));
    }
    wait().await;
    Ok(Box::new("7".parse::<u8>()? + unshared.get()))
}

#[instrument(name = "wait")]
async fn wait() {
    tokio::time::sleep(PAUSE).await;
}

#[instrument(name = "stuck", components(TripCount))]
async fn stuck(text: &str) -> impl Display {
    std::future::pending::<()>().await;
    text
}

#[omnitrace::main]
pub fn on_tokio() {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_time().build().unwrap();
    let tasks = Vec::from_iter((0..20).map(|number| runtime.spawn(fetch(number, Cell::new(1)))));
    for (number, task) in tasks.into_iter().enumerate() {
        assert_eq!(
            runtime.block_on(task).unwrap().unwrap().to_string(),
            if number == 0 { "none" } else { "8" }
        );
    }
    drop(stuck("never polled"));
    let mut moving = Box::pin(stuck("polled on two threads"));
    let mut poll = || assert!(moving.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    poll();
    thread::scope(|scope| _ = scope.spawn(poll));
}

#[instrument(name = "request")]
async fn request(backend: Duration) {
    tokio::time::sleep(backend).await;
}

/// The next argument is how many milliseconds each request waits.
#[omnitrace::main]
pub fn slow_backend() {
    let backend = Duration::from_millis(std::env::args().nth(2).unwrap().parse().unwrap());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    (0..10).for_each(|_| runtime.block_on(request(backend)));
}

#[omnitrace::main]
pub fn spans() {
    let (first, second) = (Span::begin("request"), Span::begin("request"));
    std::mem::forget(Span::begin("unended"));
    let flow = Flow::begin("sent");
    let worker = thread::spawn(move || {
        flow.end("received");
        thread::sleep(PAUSE);
        first.end();
    });
    worker.join().unwrap();
    drop(second);
}

#[omnitrace::main]
pub fn with_tracing() {
    crate::subscribers::install();
    let outer = tracing::info_span!("outer", n = 3, text = "a", late = tracing::field::Empty).entered();
    (0..3).for_each(|_| tracing::info_span!("inner").in_scope(|| drop(omnitrace::region!("ours"))));
    outer.record("late", true);
    tracing::info!(name: "note", size = 0.5, "hello {}", 7);
    drop(outer);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(tokio::task::yield_now().instrument(tracing::info_span!("task")));
}

//! `#[instrument]`, on every kind of item and with every argument.

use std::fmt::Display;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use omnitrace::component::{Component, TripCount};
use omnitrace::instrument;

use crate::components::{Chosen, Queries};

const NAME: &str = "named by a const";
const CATEGORY: &str = "solver";

#[instrument]
fn plain() {}

#[instrument(name = "cg", category = "solver", fields(n, ?mode, %label, size = data.len(), first = ?data.first()))]
fn with_everything(n: usize, mode: Option<u8>, label: char, data: &[u8]) {}

#[instrument(category = CATEGORY, name = NAME)]
fn with_constants() {}

#[instrument(components(TripCount, Queries, Option<Chosen>), fields(r#type))]
fn with_components(r#type: &str) {
    Queries::make(3);
}

#[instrument(components(C))]
fn generic<C: Component>(value: impl Display) -> impl Display {
    value
}

#[instrument]
fn fallible(text: &str) -> Result<u8, std::num::ParseIntError> {
    Ok(text.parse::<u8>()? + 1)
}

struct Grid {
    cells: usize,
}

#[instrument(category = "grid")]
impl Grid {
    const fn new() -> Self {
        Self { cells: 4 }
    }

    fn step(&mut self) {
        self.split(2);
    }

    #[omnitrace::instrument(name = "refine", fields(factor, self.cells))]
    fn split(&mut self, factor: usize) {
        self.cells *= factor;
    }

    #[instrument(skip)]
    fn cells(&self) -> usize {
        self.cells
    }

    async fn load(&mut self, more: usize) -> usize {
        yield_once().await;
        self.cells += more;
        self.cells
    }
}

#[instrument]
impl Drop for Grid {
    fn drop(&mut self) {}
}

#[instrument(category = "module", components(omnitrace::component::TripCount))]
mod inline {
    pub fn outer() {
        deeper::inner();
    }

    mod deeper {
        pub fn inner() {}
    }
}

#[instrument(category = "network", fields(port, %host), components(TripCount))]
async fn fetch(host: &str, port: u16, (low, _): (u16, u16), _: u8) -> Result<Box<dyn Display>, String> {
    yield_once().await;
    if port < low {
        return Err(format!("{host} refuses"));
    }
    Ok(Box::new(port))
}

#[instrument]
async fn abandoned() {
    std::future::pending().await
}

async fn yield_once() {
    let mut polled = false;
    std::future::poll_fn(
        |_| if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
}

/// Polls a future this many times at most. It must be one that a runtime could move between threads.
fn poll<T>(future: impl Future<Output = T> + Send, times: usize) -> Option<T> {
    let mut future = pin!(future);
    (0..times).find_map(|_| match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    })
}

pub fn call_each() {
    plain();
    with_everything(7, Some(1), 'é', &[4, 5]);
    with_constants();
    with_components("raw");
    println!("generic: {} {}", generic::<TripCount>(1), generic::<Queries>("two"));
    println!("fallible: {:?} {}", fallible("1"), fallible("x").is_err());
    inline::outer();

    let mut grid = Grid::new();
    grid.step();
    println!("grid: {:?} {}", poll(grid.load(1), 2), grid.cells());
    for port in [80, 8080] {
        let answer = poll(fetch("there", port, (1024, 0), 0), 2).unwrap();
        println!("fetch: {:?}", answer.map(|it| it.to_string()));
    }
    println!("abandoned: {:?} {:?}", poll(abandoned(), 0), poll(abandoned(), 1));
}

//! What goes wrong in async programs, and what a program that runs for weeks does.

use std::io::stdin;
use std::thread::sleep;
use std::time::{Duration, Instant};

use omnitrace::rayon::ParallelIteratorExt;
use omnitrace::{CallTree, in_region, instrument, region};
use rayon::prelude::*;
use tokio::runtime::{Builder, Runtime};
use tokio::time;
use tracing::Instrument;

const MS: Duration = Duration::from_millis(1);

fn one_thread() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

fn number(at: usize) -> u32 {
    std::env::args().nth(at).unwrap().parse().unwrap()
}

#[omnitrace::main]
pub fn guard_over_await() {
    async fn wrong(name: &str, ms: u32) {
        let _region = region(name);
        time::sleep(ms * MS).await;
    }
    #[instrument(name = "outer")]
    async fn wrong_inside() {
        let _region = region!("held");
        time::sleep(MS).await;
    }
    one_thread().block_on(async { tokio::join!(wrong("short", 50), wrong("long", 200)) });
    one_thread().block_on(wrong_inside());
}

#[omnitrace::main]
pub fn regions_over_await() {
    let wait = |name, ms: u32| in_region(name, async move { time::sleep(ms * MS).await });
    one_thread().block_on(async { tokio::join!(wait("short", 50), wait("long", 200)) });
}

/// The first task is woken, and then the second holds the only thread.
#[omnitrace::main]
pub fn three_parts() {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let runtime = one_thread();
    let victim = runtime.spawn(in_region("victim", async move {
        sleep(100 * MS);
        receiver.await.unwrap();
    }));
    runtime.spawn(async move {
        time::sleep(200 * MS).await;
        sender.send(()).unwrap();
        sleep(400 * MS);
    });
    runtime.block_on(victim).unwrap();
}

#[omnitrace::main]
pub fn hangs() {
    #[instrument(name = "request", fields(id))]
    async fn request(id: u32) {
        in_region("backend", std::future::pending::<()>()).await;
    }
    one_thread().block_on(async {
        let _tasks = [7, 8].map(|id| tokio::spawn(request(id)));
        time::sleep(1200 * MS).await;
        println!("hanging");
        tokio::task::spawn_blocking(|| stdin().lines().count()).await.unwrap();
    });
}

/// Calls of known lengths on two threads, of which the last three are the slowest.
#[omnitrace::main]
pub fn known_lengths() {
    let spin = |time: Duration| {
        let start = Instant::now();
        while start.elapsed() < time {}
    };
    let calls = || {
        for number in 0..20_000 {
            let _plain = region!("plain");
            spin(Duration::from_nanos(2000 + number % 100 * 200));
        }
    };
    std::thread::scope(|scope| (scope.spawn(calls), calls()).1);
    for number in 0..10u32 {
        let _tagged = region!("tagged", fields(number));
        sleep(if number < 7 { MS } else { (number - 6) * 80 * MS });
    }
    (0..number(2)).for_each(|_| drop(region!("filler")));
}

/// The next argument is how many requests there are. One in 5,000 hands a slow task to another thread.
#[omnitrace::main]
pub fn mostly_quick() {
    #[instrument(name = "request", fields(id))]
    async fn request(id: u32) {
        drop(region!("parse"));
        if id % 5000 == 2500 {
            omnitrace::tokio::spawn(in_region("refill", async { time::sleep(60 * MS).await })).await.unwrap();
        }
    }
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap();
    let serve = async {
        for id in 0..number(2) {
            request(id).await
        }
    };
    runtime.block_on(in_region("serve", serve));
    let tree = CallTree::current().unwrap();
    let requests = tree.find(&["serve", "request"]).unwrap();
    println!("{} {}", requests.count(), requests.percentile(100.0).unwrap().as_millis());
    stdin().lines().count();
}

/// One call in 50 fills a cache. With another argument, the calls are all alike.
#[omnitrace::main]
pub fn cache_misses() {
    for key in 0..300 {
        let _lookup = region!("lookup", fields(key));
        (region!("hash"), sleep(MS / 5)).1;
        if key % 50 == 0 && std::env::args().len() == 2 {
            (0..10).for_each(|_| (region!("read block"), sleep(2 * MS)).1);
        }
    }
}

#[omnitrace::main]
pub fn saves_its_last_moments() {
    drop(region!("early"));
    sleep(1500 * MS);
    drop(region!("late"));
    omnitrace::reader::save_last(750 * MS, "own.proto").unwrap();
    println!("saved");
    stdin().lines().count();
}

#[omnitrace::main]
pub fn traced_service() {
    crate::subscribers::install();
    let request = |id: u32| {
        let work = async move {
            time::sleep(MS).await;
            let query = time::sleep(if id % 20 == 7 { 80 * MS } else { MS });
            tokio::spawn(query.instrument(tracing::info_span!("query"))).await.unwrap();
            tracing::Span::current().record("status", 200);
        };
        work.instrument(tracing::info_span!("request", id, status = tracing::field::Empty))
    };
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap();
    (0..100).for_each(|id| runtime.block_on(request(id)));
}

#[omnitrace::main]
pub fn levels() {
    #[instrument(name = "fine future", level = "debug")]
    async fn fine() {}
    let _usual = region!("usual");
    one_thread().block_on(fine());
    let _fine = region!("fine", level = "debug");
    let _finest = region!("finest", level = "trace", fields(evaluated = (println!("evaluated"), 1).1));
}

/// Rows of tiles on rayon, in a pool of 4. The next argument is how many rows there are.
#[omnitrace::main]
pub fn stolen_work() {
    #[instrument(name = "tile")]
    fn tile(_: u32) {
        sleep(MS / 4);
    }
    #[instrument(name = "row")]
    fn row(_: u32) {
        (0..16).into_par_iter().in_context().for_each(tile);
    }
    rayon::ThreadPoolBuilder::new().num_threads(4).build_global().unwrap();
    (0..number(2)).into_par_iter().in_context().for_each(row);
    let _frame = region!("frame");
    (0..number(2)).into_par_iter().in_context().for_each(row);
}

//! Where work counts when it runs on other threads and tasks. The tests run in parallel, and each sees only its own regions.

use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::task::{self, Poll, Wake, Waker};
use std::thread::{self, sleep};
use std::time::Duration;

use futures_core::Stream;
use omnitrace::rayon::ParallelIteratorExt;
use omnitrace::{CallTree, Context, capture, in_region, instrument, region};
use rayon::prelude::*;

const PAUSE: Duration = Duration::from_millis(30);

/// Each path with its calls, in the order of the alphabet.
fn counts(tree: &CallTree) -> Vec<String> {
    let mut path = Vec::new();
    let mut lines = Vec::from_iter(tree.nodes().iter().map(|node| {
        path.truncate(node.depth());
        path.push(node.name());
        format!("{} {}", path.join(" > "), node.count())
    }));
    lines.sort();
    lines
}

fn on_tokio(future: impl Future<Output = ()>) -> CallTree {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap();
    capture(move || runtime.block_on(future)).unwrap()
}

fn on_rayon(work: impl FnOnce() + Send) -> CallTree {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    let install = || {
        let context = Context::current();
        pool.install(|| (context.enter(), work()).1);
    };
    capture(install).unwrap()
}

#[test]
fn captures_at_one_time_keep_apart() {
    let barrier = Barrier::new(4);
    let run = |calls: u64| {
        let code = || {
            barrier.wait();
            (0..calls).for_each(|_| drop(region!("shared name")));
            barrier.wait();
        };
        assert_eq!(counts(&capture(code).unwrap()), [format!("shared name {calls}")]);
    };
    thread::scope(|scope| (1..=4).for_each(|calls| _ = scope.spawn(move || run(calls))));
}

#[test]
fn work_in_a_context_counts_for_its_caller_and_not_for_its_thread() {
    let tree = capture(|| {
        let context = (region!("caller"), Context::current()).1;
        let _thief = region!("thief");
        let _entered = context.enter();
        let _stolen = region!("stolen");
        let inner = Context::current();
        thread::spawn(move || (inner.enter(), drop(region!("handed on"))).1).join().unwrap();
        sleep(10 * PAUSE);
    });
    let tree = tree.unwrap();
    assert_eq!(counts(&tree), ["caller 1", "caller > stolen 1", "caller > stolen > handed on 1", "thief 1"]);
    let [caller, thief] = ["caller", "thief"].map(|name| tree.find(&[name]).unwrap());
    assert!(caller.inclusive_time() >= 10 * PAUSE && caller.self_time() < 5 * PAUSE);
    assert!(thief.inclusive_time() < 5 * PAUSE, "its total leaves the stolen work out");
    assert!(thief.percentile(50.0).unwrap() > 9 * PAUSE, "its call did take that long");
    assert!(caller.percentile(50.0).unwrap() < 5 * PAUSE);
}

#[instrument(name = "leaf")]
fn leaf(number: usize) -> usize {
    sleep(Duration::from_micros(200));
    number
}

#[instrument(name = "row")]
fn row(_: usize) -> usize {
    (0..8).into_par_iter().map(leaf).in_context().sum()
}

#[test]
fn nested_parallel_iterators_give_the_tree_of_a_serial_run() {
    let tree = on_rayon(|| {
        let _frame = region!("frame");
        assert_eq!((0..40).into_par_iter().in_context().map(row).sum::<usize>(), 40 * 28);
        let _more = region!("more");
        let pairs = (0..50).into_par_iter().in_context().enumerate().map(|it| leaf(it.0)).collect::<Vec<_>>();
        assert_eq!(pairs, Vec::from_iter(0..50));
        assert_eq!((0..50).into_par_iter().map(leaf).filter(|it| it % 2 == 0).in_context().count(), 25);
    });
    let expected =
        ["frame 1", "frame > more 1", "frame > more > leaf 100", "frame > row 40", "frame > row > leaf 320"];
    assert_eq!(counts(&tree), expected);
}

#[test]
fn a_recursion_of_joins_has_twice_the_calls_at_each_depth() {
    #[instrument(name = "half")]
    fn half(depth: u32) {
        sleep(Duration::from_micros(200));
        if depth > 0 {
            omnitrace::rayon::join(|| half(depth - 1), || half(depth - 1));
        }
    }
    let tree = on_rayon(|| half(6));
    let calls = Vec::from_iter(tree.nodes().iter().map(|it| (it.depth(), it.count())));
    assert_eq!(calls, Vec::from_iter((0..=6).map(|depth| (depth, 1 << depth))));
}

#[test]
fn spawned_work_is_below_its_request() {
    #[instrument(name = "request")]
    async fn request() {
        let task = omnitrace::tokio::spawn(in_region("audit", tokio::time::sleep(PAUSE)));
        let wrapped = tokio::spawn(Context::current().wrap(async { drop(region!("wrapped")) }));
        omnitrace::tokio::spawn_blocking(|| drop(region!("hash"))).await.unwrap();
        task.await.and(wrapped.await).unwrap();
    }
    let tree = on_tokio(async { _ = tokio::join!(request(), request()) });
    let task = tree.nodes().iter().find(|it| it.name().starts_with("task at causality.rs:")).unwrap().name();
    let below = ["hash", task, &format!("{task} > audit"), "wrapped"].map(|it| format!("request > {it} 2"));
    assert_eq!(counts(&tree), [&["request 2".into()], &below[..]].concat());
    assert!(tree.find(&["request", task]).unwrap().percentile(50.0).unwrap() > PAUSE * 98 / 100);
}

#[async_trait::async_trait]
trait Store {
    async fn load(&self, key: u32) -> u32;

    #[instrument(name = "fallback")]
    async fn fallback(&self) {
        tokio::time::sleep(PAUSE).await;
    }
}

#[async_trait::async_trait]
impl Store for u32 {
    #[instrument(name = "load", fields(key, own = *self))]
    async fn load(&self, key: u32) -> u32 {
        self.fallback().await;
        key + self
    }
}

#[instrument(name = "boxed")]
fn boxed() -> Pin<Box<dyn Future<Output = ()> + Send>> {
    drop(region!("before"));
    Box::pin(async { tokio::time::sleep(PAUSE).await })
}

#[test]
fn a_function_that_returns_its_future_is_measured_until_that_is_done() {
    let tree = on_tokio(async {
        assert_eq!(1u32.load(2).await, 3);
        boxed().await;
    });
    assert_eq!(counts(&tree), ["boxed 1", "boxed > before 1", "load 1", "load > fallback 1"]);
    for path in [&["load"][..], &["load", "fallback"], &["boxed"]] {
        assert!(tree.find(path).unwrap().percentile(99.0).unwrap() > PAUSE * 98 / 100, "{path:?}");
    }
}

#[test]
fn a_stream_is_one_call() {
    struct Countdown(u32);
    impl Stream for Countdown {
        type Item = u32;
        fn poll_next(mut self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<Option<u32>> {
            let _item = region!("item");
            Poll::Ready(self.0.checked_sub(1).inspect(|&next| self.0 = next))
        }
    }
    let tree = capture(|| {
        let (mut stream, context) =
            (pin!(in_region("feed", Countdown(3))), &mut task::Context::from_waker(Waker::noop()));
        while stream.as_mut().poll_next(context) != Poll::Ready(None) {}
    });
    assert_eq!(counts(&tree.unwrap()), ["feed 1", "feed > item 4"]);
}

#[test]
fn a_pending_future_passes_wakes_on_and_keeps_no_waker_alive() {
    #[derive(Default)]
    struct Executor(AtomicBool);
    impl Wake for Executor {
        fn wake(self: Arc<Self>) {
            self.0.store(true, SeqCst);
        }
    }
    let check = || {
        let (sender, wakers) = std::sync::mpsc::channel();
        let waiting = std::future::poll_fn(|it| (sender.send(it.waker().clone()), Poll::<()>::Pending).1);
        let mut future = pin!(in_region("waits", waiting));
        for executor in [Arc::<Executor>::default(), Arc::default()] {
            let waker = Waker::from(executor.clone());
            for _ in 0..2 {
                assert!(future.as_mut().poll(&mut task::Context::from_waker(&waker)).is_pending());
            }
            let [first, second] = [(); 2].map(|()| wakers.recv().unwrap());
            assert_eq!(first.data(), second.data(), "the second poll has the relay of the first");
            thread::spawn(|| second.wake()).join().unwrap();
            drop((first, waker));
            assert!(executor.0.load(SeqCst) && Arc::strong_count(&executor) == 1);
        }
    };
    assert_eq!(counts(&capture(check).unwrap()), ["waits 1"]);
}

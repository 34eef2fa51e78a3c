//! Regions, marks, counters, spans and flows, and every type that a field or a counter can have.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use omnitrace::component::TripCount;
use omnitrace::{Flow, Region, Span};

const NAME: &str = "from a const";

pub fn record_each() {
    regions();
    fields();
    counters();
    across_threads();
}

fn regions() {
    let rows = 3;
    let _outer: Region = omnitrace::region!("constant");
    drop(omnitrace::region!(NAME, category = "solver", fields(rows),));
    drop(omnitrace::region!("measured", components(TripCount), fields(?rows)));
    for phase in [1, 2, 1] {
        let _region: Region = omnitrace::region(&format!("phase {phase}"));
    }

    let early = omnitrace::region!("ended early");
    let late = omnitrace::region!("ended with it");
    drop(early);
    omnitrace::mark!("bare mark");
    drop(late);
    omnitrace::mark!("full mark", category = "solver", fields(step = rows + 4, shown = %0.5));
    omnitrace::mark(&format!("mark {rows}"));
}

fn fields() {
    omnitrace::mark!("signed", fields(a = -1i8, b = -2i16, c = -3i32, d = -4i64, e = -5i128, f = -6isize));
    omnitrace::mark!("unsigned", fields(a = 1u8, b = 2u16, c = 3u32, d = 4u64, e = 5u128, f = 6usize));
    omnitrace::mark!("others", fields(a = 0.5f32, b = 0.25f64, c = true, d = &&7, e = &mut 8, f = u128::MAX));
    let (owned, cow) = (String::from("owned"), Cow::Borrowed("cow"));
    let (boxed, counted, shared) = (Box::<str>::from("box"), Rc::<str>::from("rc"), Arc::<str>::from("arc"));
    omnitrace::mark!("strings", fields(plain = "é", owned, cow, boxed, counted, shared));

    let mut evaluated = false;
    omnitrace::mark!("lazy", fields(value = std::mem::replace(&mut evaluated, true)));
    println!("a field was evaluated: {evaluated}");
}

fn counters() {
    macro_rules! each {
        ($($value:expr),+) => { $(omnitrace::counter!("test types", $value);)+ };
    }
    each!(
        1i8, 2i16, 3i32, 4i64, 5i128, 6isize, 7u8, 8u16, 9u32, 10u64, 11u128, 12usize, 0.5f32, 0.25f64, &13
    );
    omnitrace::counter!("test category", 1, category = "solver");
    omnitrace::counter(&format!("test {}", "made"), 2.5);
}

fn across_threads() {
    let (first, second) = (Span::begin("request"), Span::begin("dropped request"));
    let flow = Flow::begin("sent");
    let worker = std::thread::Builder::new().name("worker".into()).spawn(move || {
        let _region = omnitrace::region!("elsewhere");
        flow.end("received");
        first.end();
        drop(second);
    });
    worker.unwrap().join().unwrap();
}

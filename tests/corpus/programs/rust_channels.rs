//! Frames pass through a line of threads over bounded channels, and the last is slow. The fix moves work to the others.

#[macro_use]
mod corpus;

use std::sync::mpsc::sync_channel;

#[inline(never)]
fn filter_frame(ms: f64) {
    compute!(ms);
}

#[inline(never)]
fn encode_frame(ms: f64) {
    compute!(ms);
}

fn main() {
    corpus::timed(|fixed| {
        let (filters, lack) = (corpus::workers() - 1, if fixed { 0.0 } else { 2.5 });
        std::thread::scope(|scope| {
            let mut frames: Box<dyn Iterator<Item = u32> + Send> = Box::new(0..80);
            for number in 0..filters {
                let (to_next, filtered) = sync_channel(2);
                let input = std::mem::replace(&mut frames, Box::new(filtered.into_iter()));
                corpus::spawn(scope, &format!("filter-{number}"), move || {
                    for frame in input {
                        filter_frame(4.0 - lack);
                        to_next.send(frame).unwrap();
                    }
                });
            }
            corpus::spawn(scope, "encoder", move || frames.for_each(|_| encode_frame(4.0 + lack * filters as f64)));
        });
    });
}

//! tracy-client with static names. No consumer is attached, so its events stay in memory and cannot be counted.

use overhead::{Job, report};

fn main() {
    let job = Job::from_arguments();
    let _client = tracy_client::Client::start();
    report(job.time(|| {
        let _outer = tracy_client::span!("outer_region_20bytes");
        let _inner = tracy_client::span!("inner_region_20bytes");
    }));
}

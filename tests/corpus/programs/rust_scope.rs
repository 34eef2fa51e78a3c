//! The files are shared out by their number, and worker 2 gets the large ones. The fix goes by size.

#[macro_use]
mod corpus;

#[inline(never)]
fn hash_files(megabytes: f64) {
    compute!(megabytes);
}

fn main() {
    corpus::timed(|fixed| {
        let shares = if fixed { [190.0; 4] } else { [90.0, 120.0, 450.0, 100.0] };
        std::thread::scope(|scope| {
            for (number, megabytes) in shares.into_iter().enumerate() {
                corpus::spawn(scope, &format!("worker-{number}"), move || hash_files(megabytes));
            }
        });
    });
}

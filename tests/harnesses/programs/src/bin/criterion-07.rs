extern crate criterion_07 as criterion;

include!("../sums.rs");

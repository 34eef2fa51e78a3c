extern crate criterion_05 as criterion;

include!("../sums.rs");

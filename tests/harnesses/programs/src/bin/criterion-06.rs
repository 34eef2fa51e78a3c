extern crate criterion_06 as criterion;

include!("../sums.rs");

//! Random programs, whose predictions are held against playing them out with the changes.

use omnitrace_journal::format::fact::Pattern;

use crate::predicted;
use crate::program::Op::{self, *};

const REGIONS: [&str; 3] = ["a", "b", "c"];
const KERNELS: [&str; 2] = ["k", "l"];
const THREADS: usize = 3;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    /// Few lengths make many things happen at the very same time.
    fn us(&mut self, lengths: usize) -> u64 {
        (100 + self.below(lengths) * 3000 / lengths) as u64
    }

    fn program(&mut self, ranks: usize, lengths: usize) -> Vec<Op> {
        let mut program = Vec::from_iter(REGIONS.map(|name| Work([0, 0], name, 100)));
        program.extend(KERNELS.map(|name| Launch(0, 1, name, 100)));
        let workers = || (0..ranks).flat_map(|rank| (1..THREADS).map(move |thread| [rank, thread]));
        // A thread that shows next to no work would be taken for a library's.
        program.extend(workers().flat_map(|it| [Create(it), Work(it, "c", 20_000)]));
        let mut under_way = Vec::new();
        for _ in 0..150 {
            let (rank, queue) = (self.below(ranks), self.below(3) as u32);
            let (from, to) = (rank, (rank + 1 + self.below(ranks - 1)) % ranks);
            program.push(match self.below(20) {
                0 | 1 => (under_way.push(Receive { from, to }), Send { from, to }).1,
                2 | 3 if !under_way.is_empty() => under_way.swap_remove(self.below(under_way.len())),
                4 => Handshake { from, to },
                5 => Collective([Pattern::All, Pattern::FromRoot, Pattern::ToRoot][self.below(3)], rank),
                6 => Barrier(rank, [vec![0, 1], vec![1, 2], vec![0, 1, 2]][self.below(3)].clone()),
                7..=9 => Launch(rank, queue, KERNELS[self.below(2)], self.us(lengths)),
                10 => Chain(rank, [queue, (queue + 1) % 3]),
                11 => Synchronize(rank, [None, Some(queue)][self.below(2)]),
                12 => AllReduce(queue),
                _ => Work([rank, self.below(THREADS)], REGIONS[self.below(3)], self.us(lengths)),
            });
        }
        program.extend(under_way.into_iter().chain(workers().map(Join)));
        program.extend((0..ranks).map(|rank| Synchronize(rank, None)));
        program
    }
}

#[test]
fn a_prediction_is_what_the_changed_program_takes_to_the_nanosecond() {
    let mut held_back = 0;
    for seed in 0..200 {
        let mut random = Random(seed);
        let (ranks, lengths) = (2 + random.below(3), [2, 3000][random.below(2)]);
        let program = random.program(ranks, lengths);
        let mut changes =
            Vec::from_iter(REGIONS.into_iter().chain(KERNELS).map(|it| (it, 10 * random.below(11) as u64)));
        let first = random.below(changes.len());
        changes.rotate_left(first);
        changes.truncate(1 + random.below(4));
        held_back += u32::from(predicted(ranks, &program, &changes).successor.is_some());
    }
    assert!(held_back > 40, "only in {held_back} does another path take over");
}

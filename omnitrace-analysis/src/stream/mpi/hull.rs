//! The lower convex hull of points that come in any order: all that matters of them to a line that passes below.

/// A time, and a delay at that time.
pub type Point = (u64, i64);

#[derive(Default)]
pub struct Hull {
    points: Vec<Point>,
    /// How many were left when it was last reduced.
    reduced: usize,
    /// How many it has been given.
    pub count: u64,
}

impl Hull {
    #[inline]
    pub fn add(&mut self, point: Point) {
        self.count += 1;
        self.points.push(point);
        if self.points.len() > 2 * self.reduced + 16 {
            self.reduce();
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.points.extend(other.points);
        self.reduce();
    }

    fn reduce(&mut self) {
        self.points.sort_unstable();
        self.points.dedup_by_key(|it| it.0);
        let mut kept = 0;
        for at in 0..self.points.len() {
            let next = self.points[at];
            while let [.., first, middle] = self.points[..kept]
                && slope(first, middle) >= slope(first, next)
            {
                kept -= 1;
            }
            (self.points[kept], kept) = (next, kept + 1);
        }
        self.points.truncate(kept);
        self.reduced = kept;
    }

    /// By time, after a [`Self::merge`].
    pub fn corners(&self) -> &[Point] {
        &self.points
    }

    /// That of the edge in its middle, which is the line below it that comes closest to its points.
    pub fn slope(&self) -> f64 {
        let middle = self.points.first().zip(self.points.last()).map_or(0, |(a, b)| a.0.midpoint(b.0));
        self.points.windows(2).find(|edge| edge[1].0 > middle).map_or(0.0, |edge| slope(edge[0], edge[1]))
    }
}

fn slope(from: Point, to: Point) -> f64 {
    (to.1 as f64 - from.1 as f64) / (to.0 - from.0) as f64
}

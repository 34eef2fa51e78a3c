//! What the experiments with one target and one speed-up predict.

/// Fewer experiments say nothing of their own error.
pub const FEWEST: usize = 3;

/// A reduction of the program's time, in percent. It is negative if the program would be slower.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The target's own reduction.
    pub by_percent: u8,
    /// The program's.
    pub gain: f64,
    /// Half the width of its 95% confidence interval. None with too few experiments.
    pub error: Option<f64>,
    /// How many experiments it is from.
    pub count: usize,
    /// The grade of their length.
    pub grade: u8,
}

impl Estimate {
    /// From each experiment's virtual time and its usual time. It is the ratio of their sums, which unlike a mean of ratios is
    /// right for progress that comes in bursts.
    pub(super) fn of(by_percent: u8, grade: u8, times: &[(f64, f64)]) -> Option<Self> {
        let (count, usual) = (times.len() as f64, times.iter().map(|it| it.1).sum::<f64>());
        let ratio = (usual > 0.0).then(|| times.iter().map(|it| it.0).sum::<f64>() / usual)?;
        let squares: f64 = times.iter().map(|(ns, usual_ns)| (ns - ratio * usual_ns).powi(2)).sum();
        let error = || 100.0 * student(count - 1.0) * (squares * count / (count - 1.0)).sqrt() / usual;
        let error = (times.len() >= FEWEST).then(error);
        Some(Self { by_percent, gain: 100.0 * (1.0 - ratio), error, count: times.len(), grade })
    }

    /// The ends of its confidence interval.
    pub fn interval(&self) -> Option<[f64; 2]> {
        self.error.map(|error| [self.gain - error, self.gain + error])
    }
}

/// The 97.5th percentile of Student's distribution, within 1% from two degrees of freedom on.
fn student(freedom: f64) -> f64 {
    1.96 + 2.37 / freedom + 2.8 / freedom.powi(2) + 3.6 / freedom.powi(3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_baselines_give_the_textbook_interval() {
        let estimate = Estimate::of(50, 0, &[78.0, 80.0, 82.0, 80.0].map(|it| (it, 100.0))).unwrap();
        let wanted = 3.182 * (8.0_f64 / 3.0).sqrt() / 2.0;
        assert!((estimate.gain - 20.0).abs() < 1e-9 && (estimate.error.unwrap() / wanted - 1.0).abs() < 0.01);
        assert_eq!(Estimate::of(50, 0, &[(1.0, 2.0); 2]).unwrap().error, None);
    }
}

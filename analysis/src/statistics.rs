//! Rates and their uncertainty.

use std::fmt;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// How many of some trials had an outcome. It shows as a percentage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate {
    hits: u64,
    trials: u64,
}

impl Rate {
    /// `hits` in `trials`.
    pub fn new(hits: u64, trials: u64) -> Self {
        Self { hits: hits.min(trials), trials }
    }

    /// From 0 to 1.
    pub fn share(self) -> f64 {
        self.hits as f64 / self.trials.max(1) as f64
    }

    /// Wilson's 95% interval. It covers sampling error only.
    pub fn interval(self) -> [f64; 2] {
        if self.trials == 0 {
            return [0.0, 1.0];
        }
        let (share, trials) = (self.share(), self.trials as f64);
        let pull = Z * Z / trials;
        let spread = Z * (share * (1.0 - share) / trials + pull / (4.0 * trials)).sqrt();
        let bound = |spread: f64| (share + pull / 2.0 + spread) / (1.0 + pull);
        [
            if self.hits == 0 { 0.0 } else { bound(-spread) },
            if self.hits == self.trials { 1.0 } else { bound(spread) },
        ]
    }

    /// The share and its interval, in words.
    pub fn with_interval(self) -> String {
        let [low, high] = self.interval().map(percent);
        format!("{self}, 95% interval {low} to {high}")
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&percent(self.share()))
    }
}

/// With enough digits that a rare event does not read as none, nor a common one as all.
fn percent(share: f64) -> String {
    let (percent, margin) = (100.0 * share, 100.0 * share.min(1.0 - share));
    let steps = [100.0, 1.0, 0.1, 0.01, 0.001, 0.0001];
    let decimals = steps.iter().filter(|&&step| margin > 0.0 && margin < step).count();
    format!("{percent:.decimals$}%")
}

/// The value of nearest rank, among `sorted`.
pub(crate) fn percentile<T: Copy>(sorted: &[T], percent: usize) -> Option<T> {
    sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_intervals_solve_the_score_equation() {
        for (hits, trials) in [(1, 10), (81, 263), (999, 1000)] {
            let rate = Rate::new(hits, trials);
            for bound in rate.interval() {
                let score = (rate.share() - bound) / (bound * (1.0 - bound) / trials as f64).sqrt();
                assert!((score.abs() - Z).abs() < 1e-9);
            }
        }
    }

    #[test]
    fn no_failure_still_has_an_upper_limit() {
        assert_eq!(Rate::new(0, 1000).with_interval(), "0%, 95% interval 0% to 0.38%");
    }
}

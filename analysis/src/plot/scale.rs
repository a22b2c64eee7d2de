//! An axis: where values go, and how they read.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

/// What the numbers on an axis are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dimension {
    Count,
    Nanoseconds,
    Bytes,
    BytesPerSecond,
    Percent,
}

impl Dimension {
    /// That of a metric, going by its name.
    pub(crate) fn of(metric: &str) -> Self {
        [("_ns", Self::Nanoseconds), ("_bytes", Self::Bytes), ("_per_s", Self::BytesPerSecond)]
            .into_iter()
            .find_map(|(suffix, dimension)| metric.ends_with(suffix).then_some(dimension))
            .unwrap_or(Self::Count)
    }

    /// `value` to three digits or so, with its unit.
    pub(crate) fn show(self, value: f64) -> String {
        let units: &[&str] = match self {
            Self::Count if value < 100_000.0 => &[""],
            Self::Count => &["", "k", "M", "G"],
            Self::Nanoseconds => &["ns", "µs", "ms", "s"],
            Self::Bytes if value >= 1024.0 && (value as u64).is_power_of_two() => {
                let shift = ((value as u64).ilog2() / 10).min(3);
                return format!(
                    "{} {}",
                    value as u64 >> (10 * shift),
                    ["B", "KiB", "MiB", "GiB"][shift as usize]
                );
            }
            Self::Bytes => &["B", "kB", "MB", "GB", "TB"],
            Self::BytesPerSecond => &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"],
            Self::Percent => &["%"],
        };
        let (mut value, mut unit) = (value, 0);
        while value >= 999.5 && unit + 1 < units.len() {
            (value, unit) = (value / 1000.0, unit + 1);
        }
        let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
        let digits = format!("{value:.decimals$}");
        let digits =
            if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
        format!("{digits} {}", units[unit]).trim_end().to_owned()
    }
}

#[derive(Clone)]
pub(super) struct Scale {
    range: Range<f64>,
    pub(super) is_logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

fn bounds(values: &[f64]) -> (f64, f64) {
    let (low, high) =
        values.iter().fold((f64::MAX, 0.0f64), |(low, high), &it| (low.min(it), high.max(it)));
    (low.min(high), high)
}

/// 1, 2, 5, 10, 20 and so on, from a thousandth.
fn round_numbers() -> impl Iterator<Item = f64> {
    (-3..22).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * libm::exp10(power.into())))
}

impl Scale {
    fn new(range: Range<f64>, is_logarithmic: bool, ticks: Vec<f64>, dimension: Dimension) -> Self {
        Self {
            range,
            is_logarithmic,
            ticks: ticks.into_iter().map(|it| (it, dimension.show(it))).collect(),
        }
    }

    /// From zero, with `room` times the largest value.
    pub(super) fn linear(values: &[f64], room: f64, dimension: Dimension) -> Self {
        let end = bounds(values).1.max(1.0) * room;
        let step = round_numbers().find(|step| end / step <= 7.0).unwrap_or(end);
        let ticks = (0..8).map(|nth| f64::from(nth) * step).filter(|&tick| tick <= end);
        Self::new(0.0..end, false, ticks.collect(), dimension)
    }

    /// Logarithmic if the positive values span more than a factor of eight.
    pub(super) fn fitting(values: &[f64], dimension: Dimension) -> Self {
        let positive: Vec<_> = values.iter().copied().filter(|&it| it > 0.0).collect();
        let (low, high) = bounds(&positive);
        if high < 8.0 * low || positive.is_empty() || dimension == Dimension::Percent {
            return Self::linear(values, 1.1, dimension);
        }
        let range = low / 1.5..high * 1.5;
        let every = if high > 300.0 * low { 3 } else { 1 };
        let ticks = round_numbers().step_by(every).filter(|tick| range.contains(tick)).collect();
        Self::new(range, true, ticks, dimension)
    }

    /// The same, with ticks at the swept values themselves.
    pub(super) fn swept(values: &[f64], dimension: Dimension) -> Self {
        let mut ticks = values.to_vec();
        ticks.sort_by(f64::total_cmp);
        ticks.dedup();
        let is_even = ticks.windows(3).all(|it| it[2] - it[1] == it[1] - it[0]);
        if (is_even && ticks.len() > 2) || ticks.first() == Some(&0.0) {
            return Self::linear(values, 1.05, dimension);
        }
        let (low, high) = bounds(values);
        let every = ticks.len().div_ceil(10).max(1);
        Self::new(
            low / 1.2..high.max(1.0) * 1.2,
            true,
            ticks.into_iter().step_by(every).collect(),
            dimension,
        )
    }

    /// A slot of width 1 for each name, centred on its number.
    pub(super) fn named(names: impl ExactSizeIterator<Item = String>) -> Self {
        let range = -0.5..names.len() as f64 - 0.5;
        Self { range, is_logarithmic: false, ticks: (0..).map(f64::from).zip(names).collect() }
    }

    pub(super) fn low(&self) -> f64 {
        self.range.start
    }

    pub(super) fn can_show(&self, value: f64) -> bool {
        value > 0.0 || !self.is_logarithmic
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        let place = |value: f64| if self.is_logarithmic { libm::log(value) } else { value };
        let Range { start, end } = self.range;
        let share = (place(value.max(start).min(end)) - place(start)) / (place(end) - place(start));
        first + (share * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks
            .iter()
            .find(|tick| tick.0 == *value)
            .map(|tick| tick.1.clone())
            .unwrap_or_default()
    }
}

//! The points of a sweep.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Problem;
use crate::scenario::Changes;
use crate::{Axis, LoadError, Overrides};

/// A sweep, as a scenario file holds it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sweep {
    about: String,
    variants: Vec<String>,
    pub(crate) set: Changes,
    pub(crate) vary: Changes,
    seeds: Option<u32>,
    search: u64,
    plot: Vec<String>,
}

/// Every combination of some variants and some values, and what is done at each.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grid {
    /// Its name among the scenario's sweeps.
    pub name: String,
    /// What it asks, in a line.
    pub about: String,
    /// With none, the scenario is taken as it stands.
    pub variants: Vec<String>,
    /// The fields that it varies. The last changes fastest.
    pub axes: Vec<Axis>,
    /// How many nominal runs measure each point.
    pub seeds: u32,
    /// How many schedules search each point.
    pub search: u64,
    /// The metrics to plot. With none, they are chosen to suit the axes.
    pub plot: Vec<String>,
    set: Vec<(String, String)>,
}

/// One point of a [`Grid`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Point {
    /// Its variant, if any.
    pub variant: Option<String>,
    /// For each axis, the place of its value there.
    pub places: Vec<usize>,
}

impl Sweep {
    /// A problem comes with the path of the axis that has it.
    pub(crate) fn grid(&self, name: &str) -> Result<Grid, (String, Problem)> {
        let axes = self.vary.iter().map(|(path, values)| {
            Axis::from_ron(path, values.trim().get_ron()).map_err(|problem| (path.clone(), problem))
        });
        Ok(Grid {
            name: name.to_owned(),
            about: self.about.clone(),
            variants: self.variants.clone(),
            axes: axes.collect::<Result<_, _>>()?,
            seeds: self.seeds.unwrap_or(Grid::SEEDS),
            search: self.search,
            plot: self.plot.clone(),
            set: self
                .set
                .iter()
                .map(|(path, value)| (path.clone(), value.trim().get_ron().to_owned()))
                .collect(),
        })
    }
}

impl Grid {
    /// The variant that means no variant.
    pub const AS_IT_STANDS: &str = "base";
    const SEEDS: u32 = 5;
    const POINTS_MAX: u64 = 100_000;
    const RUNS_MAX: u64 = 1_000_000;

    /// A grid over `axes` that measures each point with a few seeds.
    pub fn new(axes: Vec<Axis>) -> Self {
        let (about, variants, plot, set) = Default::default();
        Self {
            name: "sweep".into(),
            about,
            variants,
            axes,
            seeds: Self::SEEDS,
            search: 0,
            plot,
            set,
        }
    }

    pub(crate) fn require_room(points: u64) -> Result<(), Problem> {
        if points > Self::POINTS_MAX {
            return Err(Problem::new(format!("a sweep has at most {} points", Self::POINTS_MAX)));
        }
        Ok(())
    }

    /// Its points, in order, unless it is past the limits or contradicts itself.
    pub fn points(&self) -> Result<Vec<Point>, LoadError> {
        let sizes = self.axes.iter().map(|axis| axis.values.len() as u64);
        let each = sizes.fold(1, u64::saturating_mul);
        let total = each.saturating_mul(self.variants.len().max(1) as u64);
        Self::require_room(total).map_err(Problem::alone)?;
        let paths: IndexMap<_, ()> = self.axes.iter().map(|axis| (&axis.path, ())).collect();
        if paths.len() < self.axes.len() {
            return Err(Problem::new("a field is varied twice").alone());
        }
        if !(1..=Self::RUNS_MAX).contains(&(total * u64::from(self.seeds))) {
            let cause = format!(
                "a sweep measures from 1 to {} runs: its points times its seeds",
                Self::RUNS_MAX
            );
            return Err(Problem::new(cause).alone());
        }
        let point = |index: u64| {
            let (mut rest, mut places) = ((index % each) as usize, vec![0; self.axes.len()]);
            for (place, axis) in places.iter_mut().zip(&self.axes).rev() {
                (rest, *place) = (rest / axis.values.len(), rest % axis.values.len());
            }
            Point { variant: self.variants.get((index / each) as usize).cloned(), places }
        };
        Ok((0..total).map(point).collect())
    }

    /// The value of each axis at `point`.
    pub fn values<'a>(&'a self, point: &'a Point) -> impl Iterator<Item = (&'a Axis, &'a str)> {
        self.axes
            .iter()
            .zip(&point.places)
            .filter_map(|(axis, &place)| Some((axis, axis.values.get(place)?.as_str())))
    }

    /// What makes `point` of the scenario. Its own values win over `base`, and that over the grid's.
    pub fn overrides(&self, point: &Point, base: &Overrides) -> Result<Overrides, LoadError> {
        let mut overrides = base.clone();
        if let Some(variant) = &point.variant {
            overrides.variant = Some(variant.clone()).filter(|name| name != Self::AS_IT_STANDS);
        }
        overrides.assignments.splice(0..0, self.set.iter().cloned());
        let is_placed = base.ranks.or(base.nodes).or(base.ranks_per_node).is_some()
            || self.axes.iter().any(|axis| overrides.placement_flag(&axis.path).is_some());
        for (axis, value) in self.values(point) {
            // The flags for placement apply last, so a field that they would overwrite becomes one.
            let field = axis.path.strip_prefix("cluster.").filter(|_| is_placed);
            let Some(flag) = overrides.placement_flag(field.unwrap_or(&axis.path)) else {
                overrides.assignments.push((axis.path.clone(), value.to_owned()));
                continue;
            };
            let refusal = || {
                Problem::new(format!("{} is a whole number above 0, not {value}", axis.path))
                    .alone()
            };
            *flag = Some(value.parse().ok().filter(|&count| count > 0).ok_or_else(refusal)?);
        }
        Ok(overrides)
    }
}

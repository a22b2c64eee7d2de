//! A sweep's CSV files.

use rankle_scenarios::Unit;
use rankle_sim_core::Map;

use super::point::metric_names;
use super::results::{Results, Row};

/// Names the point of a row.
type Key = Map<String, String>;

impl Results {
    /// A row for each point.
    pub(super) fn results_csv(&self) -> Vec<u8> {
        let metrics = metric_names();
        let rows = self.rows.iter().zip(self.keys()).map(|(row, mut cells)| {
            let point = &row.measured;
            let mut put = |name: &str, value: Option<String>| {
                cells.insert(name.into(), value.unwrap_or_default())
            };
            put("status", Some(point.status.name().into()));
            put("findings", Some(Vec::from_iter(point.findings.iter().cloned()).join(" ")));
            put("seeds", Some(point.runs.len().to_string()));
            for (place, name) in ["schedules", "failed", "inconclusive"].into_iter().enumerate() {
                put(name, point.searched.map(|it| it[place].to_string()));
            }
            let rate =
                point.failure_rate().map(|it| [it.share(), it.interval()[0], it.interval()[1]]);
            for (place, name) in
                ["failure_rate", "failure_rate_low", "failure_rate_high"].into_iter().enumerate()
            {
                put(name, rate.map(|it| format!("{:.6}", it[place])));
            }
            for metric in &metrics {
                let spread = point.spread(metric);
                put(metric, spread.map(|it| it[1].to_string()));
                if let Some(stem) = metric.strip_suffix("_ns") {
                    put(&format!("{stem}_p5_ns"), spread.map(|it| it[0].to_string()));
                    put(&format!("{stem}_p95_ns"), spread.map(|it| it[2].to_string()));
                }
            }
            put("message", Some(point.message.clone()));
            cells
        });
        csv(rows)
    }

    /// A row for each seed of each point.
    pub(super) fn runs_csv(&self) -> Vec<u8> {
        let metrics = &metric_names();
        csv(self.rows.iter().zip(self.keys()).flat_map(|(row, key)| {
            row.measured.runs.iter().zip(0u32..).map(move |(run, seed)| {
                let own = [
                    ("seed", seed.to_string()),
                    ("status", run.status.name().into()),
                    ("digest", run.digest.to_string()),
                ];
                let values = metrics.iter().map(|name| {
                    (name.clone(), run.metrics.get(name).map(u64::to_string).unwrap_or_default())
                });
                key.clone()
                    .into_iter()
                    .chain(own.map(|(name, value)| (name.into(), value)))
                    .chain(values)
                    .collect()
            })
        }))
    }

    /// Every grid's rows have every grid's columns. A quantity has one as text and one as a number.
    fn keys(&self) -> impl Iterator<Item = Key> {
        let axes = self.sweep.grids.iter().flat_map(|grid| &grid.axes);
        let units: Map<_, _> =
            axes.map(|axis| (&axis.path, axis.numbers().map(|it| it.1))).collect();
        self.rows.iter().map(move |row @ Row { point, measured, .. }| {
            let (grid, placement) = (self.grid(row), measured.placement);
            let named = [
                ("scenario", self.sweep.name.clone()),
                ("sweep", grid.name.clone()),
                (
                    "variant",
                    point
                        .variant
                        .clone()
                        .or(self.sweep.overrides.variant.clone())
                        .unwrap_or_default(),
                ),
                ("ranks", placement.map(|it| it.0.to_string()).unwrap_or_default()),
                ("nodes", placement.map(|it| it.1.to_string()).unwrap_or_default()),
            ];
            let mut key: Key =
                named.into_iter().map(|(name, value)| (name.into(), value)).collect();
            for (&path, unit) in &units {
                let value = grid.values(point).find(|it| it.0.path == *path).map(|it| it.1);
                key.entry(path.clone()).or_default();
                if let Some(value) = value {
                    key.insert(path.clone(), value.into());
                }
                let steps = value.and_then(Unit::read).map(|it| it.0 as f64);
                let number = match unit {
                    Some(Unit::Time) => Some(("ns", steps.map(|it| it / 1e3))),
                    Some(Unit::Rate) => Some(("bytes_per_s", steps.map(|it| it / 8.0))),
                    _ => None,
                };
                key.extend(number.map(|(suffix, it)| {
                    (format!("{path}_{suffix}"), it.map(|it| it.to_string()).unwrap_or_default())
                }));
            }
            key
        })
    }
}

fn csv(rows: impl Iterator<Item = Key>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (row, place) in rows.zip(0..) {
        if place == 0 {
            writer
                .write_record(row.keys().map(|name| escape_formula(name)))
                .expect("memory takes any write");
        }
        writer
            .write_record(row.values().map(|cell| escape_formula(cell)))
            .expect("every row has the same columns");
    }
    writer.into_inner().expect("memory takes any write")
}

/// A spreadsheet would run a cell that starts like a formula.
fn escape_formula(cell: &str) -> String {
    let is_formula =
        cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<i64>().is_err();
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}

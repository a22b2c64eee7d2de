//! A finished sweep, and the files that present it.

use std::path::Path;

use rankle_scenarios::{Grid, Point};

use super::figures::View;
use super::point::{Measured, Status};
use super::{Sweep, folder};
use crate::plot::Dimension;
use crate::{Error, Measurements, Page, write_file};

const PAGE_ROWS_MAX: usize = 2000;

pub(super) struct Row {
    grid: usize,
    pub(super) point: Point,
    pub(super) measured: Measured,
}

/// Every point of a sweep, or of one shard of it.
pub struct Results {
    pub(super) sweep: Sweep,
    pub(super) rows: Vec<Row>,
}

impl Results {
    pub(super) fn read(sweep: &Sweep, folder: &Path) -> Result<Self, Error> {
        let rows = sweep.entries()?.into_iter().map(|entry| {
            let grid = sweep
                .grids
                .iter()
                .position(|it| std::ptr::eq(it, entry.grid))
                .expect("an entry is of one of the sweep's grids");
            Ok(Row {
                grid,
                measured: folder::read_point(folder, sweep, entry.index)?,
                point: entry.point,
            })
        });
        Ok(Self { rows: rows.collect::<Result<_, Error>>()?, sweep: sweep.clone() })
    }

    pub(super) fn grid(&self, row: &Row) -> &Grid {
        &self.sweep.grids[row.grid]
    }

    fn views(&self) -> impl Iterator<Item = View<'_>> {
        let grids = self.rows.chunk_by(|one, other| one.grid == other.grid);
        grids.map(|rows| View::new(&self.sweep.name, self.grid(&rows[0]), rows))
    }

    /// How many points there are, and how many of them did not pass.
    pub fn counts(&self) -> (usize, usize) {
        (
            self.rows.len(),
            self.rows.iter().filter(|row| row.measured.status != Status::Pass).count(),
        )
    }

    /// For each grid: a title, a table of its main columns under a header, and where its curves cross.
    pub fn summaries(&self) -> impl Iterator<Item = (String, Vec<Vec<String>>, Vec<String>)> {
        self.views().map(|view| (view.title(), summary(&view), view.crossings()))
    }

    /// Writes `results.csv`, `runs.csv`, the plots and `report.html` into `folder`. Returns whether
    /// any plot had an axis on which to show `measured`.
    pub fn publish(&self, folder: &Path, measured: Option<&Measurements>) -> Result<bool, Error> {
        folder::check_reports(folder, &self.sweep, measured)?;
        write_file(&folder.join(folder::RESULTS), self.results_csv())?;
        write_file(&folder.join(folder::RUNS), self.runs_csv())?;
        let mut page = Page::new(&self.sweep.name);
        page.paragraph(&self.sweep.about);
        page.paragraph("These figures are simulated. Error bars exclude model error, and failure rates describe the search, not a real cluster.");
        let mut overlaid = false;
        for view in self.views() {
            page.heading(&view.title());
            view.crossings().iter().for_each(|crossing| page.paragraph(crossing));
            for figure in view.figures(measured, &mut overlaid) {
                page.svg(&figure.write(folder)?);
            }
            let table = summary(&view);
            page.table(&table[..table.len().min(PAGE_ROWS_MAX)]);
            page.paragraph("Times and sizes are medians. Every row and column is in results.csv, and each seed in runs.csv.");
        }
        page.heading("Commands");
        page.paragraph(&format!(
            "Made with rankle {}, model version {}. The second command makes it again from the manifest alone.",
            self.sweep.rankle, self.sweep.model
        ));
        page.code(&format!(
            "{}\nrankle sweep --manifest manifest.json --out again",
            self.sweep.command
        ));
        write_file(&folder.join(folder::REPORT), page.finish())?;
        Ok(overlaid)
    }
}

fn summary(view: &View<'_>) -> Vec<Vec<String>> {
    let (grid, metrics) = (view.grid, view.metrics());
    let variant = |cell: &str| (!grid.variants.is_empty()).then(|| cell.to_owned());
    let searched = |cell: String| (grid.search > 0).then_some(cell);
    let paths = grid.axes.iter().map(|axis| axis.path.clone());
    let header = (variant("variant").into_iter().chain(paths))
        .chain(metrics.iter().map(|metric| super::figures::title(metric)))
        .chain(searched("failed".into()))
        .chain(["status".into()]);
    let row = |Row { point, measured, .. }: &Row| {
        let medians = metrics.iter().map(|it| {
            measured.median(it).map_or("-".into(), |value| Dimension::of(it).show(value))
        });
        let findings = Vec::from_iter(measured.findings.iter().cloned()).join(", ");
        let status = match measured.status {
            Status::Pass => "pass".into(),
            Status::Fail => format!("fail: {findings}"),
            status => format!("{}: {}", status.name(), measured.message),
        };
        (variant(point.variant.as_deref().unwrap_or_default()).into_iter())
            .chain(grid.values(point).map(|it| it.1.to_owned()))
            .chain(medians)
            .chain(searched(measured.failure_rate().map_or("-".into(), |rate| rate.to_string())))
            .chain([status])
            .collect()
    };
    [header.collect()].into_iter().chain(view.rows.iter().map(row)).collect()
}

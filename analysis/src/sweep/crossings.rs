//! Where one design overtakes another.

use super::figures::{View, last_name, title};
use super::results::Row;
use crate::plot::{Dimension, PALETTE};

impl View<'_> {
    /// Where one line falls below another for good, as (x, words, the values of x on either side).
    pub(super) fn crossings_of(
        &self,
        metric: &str,
        lines: &[(String, Vec<&Row>)],
    ) -> Vec<(f64, String, [f64; 2])> {
        let Some(x) = self.x.as_ref().filter(|_| Dimension::of(metric) == Dimension::Nanoseconds)
        else {
            return Vec::new();
        };
        let crossing = |(winner, ours): &(String, Vec<&Row>),
                        (loser, theirs): &(String, Vec<&Row>)| {
            let pairs = ours.iter().zip(theirs).filter(|(one, other)| x.at(one) == x.at(other));
            let leads = pairs.filter_map(|(one, other)| {
                Some((
                    x.at(one),
                    other.measured.median(metric)? / one.measured.median(metric)? - 1.0,
                ))
            });
            let leads: Vec<_> = leads.collect();
            let last_behind = leads.iter().rposition(|lead| lead.1 <= 0.0)?;
            let ((x0, behind), &(x1, ahead)) = (leads[last_behind], leads.get(last_behind + 1)?);
            // Curves that merely wobble about each other do not cross.
            let is_clear = leads.last()?.1 > 0.05 && leads.iter().any(|lead| lead.1 < 0.0);
            is_clear.then(|| {
                (
                    x0 + (x1 - x0) * behind / (behind - ahead),
                    format!("{winner} overtakes {loser}"),
                    [x0, x1],
                )
            })
        };
        lines
            .iter()
            .flat_map(|one| lines.iter().filter_map(|other| crossing(one, other)))
            .take(3)
            .collect()
    }

    pub(super) fn crossings(&self) -> Vec<String> {
        let Some(x) = &self.x else { return Vec::new() };
        let (mut lines, path) =
            (self.lines_along(Some(x.axis)), last_name(&self.grid.axes[x.axis].path));
        lines.truncate(PALETTE.len());
        let sentences = self.metrics().into_iter().flat_map(|metric| {
            self.crossings_of(metric, &lines).into_iter().map(move |(_, words, ends)| {
                let [from, to] = ends.map(|it| x.dimension.show(it));
                format!("In {}, {words} between {path} = {from} and {to}.", title(metric))
            })
        });
        sentences.collect()
    }
}

//! Picks from a trace the events that explain a finding.

use rankle_models::Finding;
use rankle_sim_core::{Record, RecordKind};

const RECORDS_MAX: usize = 20;

/// The records that tell how `finding` came about, in time order: those of the calls involved, and
/// what led to the finding since the first of those calls. `trace` is from the finding's run.
pub fn story<'a>(finding: &Finding, trace: &'a [Record]) -> Vec<&'a Record> {
    let Some(end) = finding.record.map(|id| id.index()).filter(|&end| end < trace.len()) else {
        return Vec::new();
    };
    let involved =
        |record: &Record| finding.calls.iter().any(|call| record.subject == Some(call.subject()));
    let start = trace.iter().position(involved).unwrap_or(end).min(end);

    // Links point backwards, so one sweep finds every ancestor.
    let mut led_to_it = vec![false; trace.len()];
    led_to_it[end] = true;
    for index in (start..=end).rev() {
        if led_to_it[index] {
            let links = trace[index].cause.into_iter().chain(trace[index].woken_by);
            links.for_each(|link| led_to_it[link.index()] = true);
        }
    }
    let tells = |&index: &usize| {
        let record = &trace[index];
        index == end || involved(record) || (led_to_it[index] && record.kind != RecordKind::Finding)
    };
    let mut told: Vec<_> = (start..trace.len()).filter(tells).map(|index| &trace[index]).collect();
    told.drain(..told.len().saturating_sub(RECORDS_MAX));
    told
}

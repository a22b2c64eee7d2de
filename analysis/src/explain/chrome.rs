//! A whole trace in Chrome's JSON format, which Perfetto opens.

use rankle_sim_core::{Actor, Map, Record, RecordKind, Time};
use serde_json::{Value, json};

/// `trace`, with a track for each actor, a slice for each call and event, and an arrow wherever one
/// actor led to another's event.
pub fn chrome_trace(trace: &[Record]) -> String {
    let mut tracks: Map<Actor, ()> = trace.iter().map(|record| (record.actor, ())).collect();
    tracks.sort_by_cached_key(|actor, ()| (!actor.role.ends_with("rank"), actor.index, actor.role));
    let at = |record: &Record, mut event: Value| {
        event["ts"] = microseconds(record.time).into();
        event["pid"] = 1.into();
        event["tid"] = tracks.get_index_of(&record.actor).map(|track| track + 1).into();
        event.to_string()
    };
    let mut events = Vec::new();
    for (actor, track) in tracks.keys().zip(1..) {
        for (name, args) in [
            ("thread_name", json!({"name": actor.to_string()})),
            ("thread_sort_index", json!({"sort_index": track})),
        ] {
            events.push(
                json!({"ph": "M", "name": name, "pid": 1, "tid": track, "args": args}).to_string(),
            );
        }
    }
    let (arrows_from, mut in_call) = (arrows(trace), Map::<Actor, &Record>::default());
    let mut arrows_to = Map::<usize, Vec<usize>>::default();
    let mut arrow_count = 0;
    for (place, record) in trace.iter().enumerate() {
        // A call that failed has no return.
        if record.kind == RecordKind::Enter && in_call.insert(record.actor, record).is_some() {
            events.push(at(record, json!({"ph": "E"})));
        }
        let name = if record.kind == RecordKind::Enter {
            record.text.replacen("calls ", "", 1)
        } else {
            record.phrase()
        };
        if record.kind != RecordKind::Return {
            events.push(at(
                record,
                json!({"ph": "B", "name": name, "cat": format!("{:?}", record.kind)}),
            ));
        }
        // An arrow's ends belong to the slices that are open when they come.
        for id in arrows_to.swap_remove(&place).unwrap_or_default() {
            events.push(at(
                record,
                json!({"ph": "f", "bp": "e", "name": "cause", "cat": "cause", "id": id}),
            ));
        }
        for &effect in arrows_from.get(&place).into_iter().flatten() {
            arrow_count += 1;
            arrows_to.entry(effect).or_default().push(arrow_count);
            events.push(at(
                record,
                json!({"ph": "s", "name": "cause", "cat": "cause", "id": arrow_count}),
            ));
        }
        let ends = match record.kind {
            RecordKind::Enter => false,
            RecordKind::Return => in_call.swap_remove(&record.actor).is_some(),
            _ => true,
        };
        events.extend(ends.then(|| at(record, json!({"ph": "E"}))));
    }
    let end = trace.last().map_or(Time::ZERO, |last| last.time);
    for unfinished in in_call.values() {
        let mut last = (*unfinished).clone();
        last.time = end;
        events.push(at(&last, json!({"ph": "E"})));
    }
    format!("{{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n{}\n]}}\n", events.join(",\n"))
}

/// For each record, those of other actors that it led to.
fn arrows(trace: &[Record]) -> Map<usize, Vec<usize>> {
    let mut arrows = Map::<_, Vec<_>>::default();
    for (place, record) in trace.iter().enumerate() {
        let links =
            record.cause.into_iter().chain(record.woken_by.filter(|&it| Some(it) != record.cause));
        for link in links.map(|id| id.index()).filter(|&it| trace[it].actor != record.actor) {
            arrows.entry(link).or_default().push(place);
        }
    }
    arrows
}

fn microseconds(time: Time) -> f64 {
    time.as_ns() as f64 / 1000.0
}

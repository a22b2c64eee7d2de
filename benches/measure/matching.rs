//! How the time grows with the number of messages that wait to be matched.

use crate::process::{Outcome, medians, rankle};

const SIZES: [u32; 2] = [5_000, 50_000];

/// Rank 1 takes the messages in the reverse of the order in which they have come.
fn scenario(messages: u32) -> String {
    let each = |step: &str| format!(r#"[For(each: "k", below: {messages}, steps: [{step}])]"#);
    let sends = each(r#"Send(buffer: "b", to: 1, tag: "k")"#);
    let receives = each(&format!(r#"Recv(buffer: "b", from: 0, tag: "{messages} - 1 - k")"#));
    format!(
        r#"(format: 1, cluster: (ranks: 2, nodes: 2), program: (steps: [Buffer(name: "b", count: 1),
            If(when: "rank == 0", then: {sends}), Barrier(), If(when: "rank == 1", then: {receives})]))"#
    )
}

pub(crate) fn unexpected() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    for size in SIZES {
        std::fs::write(folder.path().join(format!("{size}.ron")), scenario(size))?;
    }
    let [mut few, mut many] = SIZES.map(|size| rankle(&format!("run {size}.ron")));
    let sides = [(0, few.current_dir(&folder)), (0, many.current_dir(&folder))];
    let [few, many] = medians(15, sides)?.map(|cost| cost.seconds);
    println!("  {SIZES:?} messages: {few:.3} s and {many:.3} s, {:.1} times as long", many / few);
    Ok(())
}

//! `rankle list`.

use rankle_models::Verdict;
use rankle_scenarios::{Overrides, Scenario, catalogue};
use serde_json::json;

use super::output::Format;
use super::{Failure, text};

pub(super) fn list(format: Format) -> Result<Verdict, Failure> {
    let scenarios = catalogue().map(|source| source.load(&Overrides::default()));
    let scenarios = scenarios.collect::<Result<Vec<_>, _>>()?;
    format.print(
        || scenarios.iter().map(describe).collect::<Vec<_>>().join("\n"),
        || json!({"scenarios": scenarios.iter().map(entry).collect::<Vec<_>>()}),
    )?;
    Ok(Verdict::Pass)
}

fn describe(scenario: &Scenario) -> String {
    let width = scenario.variants().map(|(name, _)| name.len()).max().unwrap_or(0);
    let variants = scenario
        .variants()
        .map(|(name, variant)| text::paragraph(&format!("  {name:width$}  "), &variant.about));
    text::paragraph(&format!("{}: ", scenario.name()), scenario.about())
        + &variants.collect::<String>()
}

fn entry(scenario: &Scenario) -> serde_json::Value {
    let variants = scenario.variants().map(|(name, variant)| {
        json!({"name": name, "about": variant.about, "expect": variant.expect.to_string()})
    });
    json!({
        "name": scenario.name(),
        "about": scenario.about(),
        "upstream": scenario.upstream(),
        "expect": scenario.expect().to_string(),
        "variants": variants.collect::<Vec<_>>(),
    })
}

//! `rankle list`.

use rankle_models::Verdict;
use rankle_scenarios::{Overrides, Scenario, catalogue, presets};
use serde_json::json;

use super::output::Format;
use super::{Failure, text};

pub(super) fn list(format: Format) -> Result<Verdict, Failure> {
    let scenarios = catalogue().map(|source| source.load(&Overrides::default()));
    let scenarios = scenarios.collect::<Result<Vec<_>, _>>()?;
    let report = || {
        let presets = presets().map(|preset| format!("  {:14} {}\n", preset.name, preset.about));
        let scenarios: String =
            scenarios.iter().map(|scenario| describe(scenario) + "\n").collect();
        scenarios + "presets, for `--set preset=NAME`\n" + &presets.collect::<String>()
    };
    let document = || {
        let presets =
            presets().map(|it| json!({"name": it.name, "about": it.about, "source": it.source}));
        json!({"scenarios": Vec::from_iter(scenarios.iter().map(entry)), "presets": Vec::from_iter(presets)})
    };
    format.print(report, document)?;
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

//! `rankle list`.

use rankle_mpi::Verdict;
use rankle_scenarios::{Overrides, Preset, Scenario, catalogue, presets, stacks};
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
        let stacks = stacks().map(|Preset { name, about, carries, .. }| {
            let bugs =
                if carries.is_empty() { "no catalogued bug".into() } else { carries.join(", ") };
            format!("  {name:14} {about}; it carries {bugs}\n")
        });
        let (stacks, presets) = (stacks.collect::<String>(), presets.collect::<String>());
        format!(
            "{scenarios}stacks, for `--stack NAME`\n{stacks}\npresets, for `--set preset=NAME`\n{presets}"
        )
    };
    let document = || {
        let presets =
            presets().map(|it| json!({"name": it.name, "about": it.about, "source": it.source}));
        let stacks = stacks().map(|it| json!({"name": it.name, "about": it.about, "source": it.source, "carries": it.carries}));
        json!({
            "scenarios": Vec::from_iter(scenarios.iter().map(entry)),
            "stacks": Vec::from_iter(stacks),
            "presets": Vec::from_iter(presets),
        })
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

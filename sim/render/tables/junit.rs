//! The verdicts of `run` as JUnit XML: a suite for each scenario, and a case for each variant's
//! invariants, bounds and, with `strict`, faults.

use super::{
    caveats::warnings,
    demands::{complaint, evidence, name},
};
use crate::explore::{Demand, ScenarioResult, Verdict};
use minijinja::{Environment, Value, context};

const TEMPLATE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
{%- macro counts(cases) -%}
tests="{{ cases | length }}" failures="{{ cases | selectattr("failure") | list | length }}" errors="0"
{%- endmacro %}
<testsuites name="splitbrain" {{ counts(all) }}>
{%- for suite in suites %}
  <testsuite name="{{ suite.name }}" {{ counts(suite.cases) }} skipped="{{ suite.cases | selectattr("skipped") | list | length }}">
  {%- for case in suite.cases %}
    <testcase classname="{{ suite.name }}.{{ case.variant }}" name="{{ case.name }}">
    {%- if case.failure %}
      <failure type="expectation" message="{{ case.failure }}">{{ case.replay }}</failure>
    {%- elif case.skipped %}
      <skipped message="{{ case.skipped }}"/>
    {%- endif %}
      <system-out>{{ case.evidence }}</system-out>
    </testcase>
  {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
"#;

/// `is_partial` says that some of the seeds asked for did not run.
pub(crate) fn junit(scenarios: &[ScenarioResult], is_partial: bool) -> String {
    let mut all = Vec::new();
    let mut suites = Vec::new();
    for scenario in scenarios {
        let (heading, first) = (&scenario.heading, all.len());
        for variant in &scenario.variants {
            let summary = &variant.summary;
            let notes = warnings(summary).into_iter().map(|it| it.replacen("the", "The", 1) + ".");
            let notes = notes.chain(variant.heading.measured.iter().cloned());
            let notes: String = notes.map(|note| format!("\n{note}")).collect();
            all.extend(summary.demands().map(|demand| {
                let has_failed = summary.fails(demand, is_partial);
                let seed = demand.seed().unwrap_or(heading.seed_range.start);
                let skipped = match demand {
                    _ if has_failed => None,
                    _ if summary.seeds == 0 || !demand.is_met() => Some("not all the seeds ran"),
                    Demand::Invariant(it) if it.verdict == Verdict::Inconclusive => {
                        Some("inconclusive")
                    }
                    Demand::Invariant(it) if it.is_advisory() && it.first_seed.is_some() => {
                        Some("violated, but `expect` does not list it")
                    }
                    _ => None,
                };
                context! {
                    variant => variant.heading.name,
                    name => name(demand),
                    failure => has_failed.then(|| complaint(summary, demand)),
                    skipped,
                    replay => heading.replay(&variant.heading.name, &[], seed),
                    evidence => evidence(summary, demand) + &notes,
                }
            }));
        }
        suites.push(context! { name => heading.name, cases => all[first..] });
    }
    xml(TEMPLATE, context! { all, suites })
}

pub(crate) fn xml(template: &str, values: Value) -> String {
    // The name's ending turns escaping on.
    let xml = Environment::new().render_named_str("junit.xml", template, values);
    // XML cannot hold these, even escaped.
    let is_illegal =
        |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}');
    xml.expect("the template is sound").replace(is_illegal, " ") + "\n"
}

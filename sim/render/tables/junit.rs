//! The verdicts of `run` as JUnit XML: a suite for each scenario, and a case for each variant's
//! invariant.

use super::{evidence, run::complaint};
use crate::explore::ScenarioResult;
use minijinja::{Environment, context};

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
      <skipped message="not all the seeds ran"/>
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
            let idle = summary.faults.iter().filter(|fault| fault.seeds == 0);
            let idle = idle.map(|fault| format!("The fault `{}` never fired.", fault.name));
            let notes = idle.chain(variant.heading.measured.iter().cloned());
            let notes: String = notes.map(|note| format!("\n{note}")).collect();
            all.extend(summary.invariants.iter().map(|invariant| {
                let has_failed = summary.unmet(is_partial).any(|each| each.name == invariant.name);
                let seed = invariant.first_seed.unwrap_or(heading.seed_range.start);
                context! {
                    variant => variant.heading.name,
                    name => invariant.name,
                    failure => has_failed.then(|| complaint(summary, invariant)),
                    skipped => !has_failed && (summary.seeds == 0 || !invariant.is_met()),
                    replay => heading.replay(&variant.heading.name, &[], seed),
                    evidence => evidence(summary, invariant) + &notes,
                }
            }));
        }
        suites.push(context! { name => heading.name, cases => all[first..] });
    }
    // The name's ending turns escaping on.
    let xml = Environment::new().render_named_str("junit.xml", TEMPLATE, context! { all, suites });
    // XML cannot hold these, even escaped.
    let is_illegal =
        |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}');
    xml.expect("the template is sound").replace(is_illegal, " ") + "\n"
}

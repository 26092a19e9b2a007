//! A score, as text, JSON and JUnit XML.

use super::tables::{BAD, GOOD, STRONG, inert, styled, xml};
use crate::scenario::{Scenario, Variant};
use anstream::adapter::strip_str;
use minijinja::context;
use serde::Serialize;
use serde_json::json;

const JUNIT: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
{%- set counts %}tests="{{ cases | length }}" failures="{{ cases | rejectattr("passed") | list | length }}" errors="0"{% endset %}
<testsuites name="splitbrain" {{ counts }}>
  <testsuite name="grade" {{ counts }}>
    <properties>
      <property name="score" value="{{ score }}"/>
      <property name="out_of" value="{{ out_of }}"/>
    </properties>
  {%- for case in cases %}
    <testcase classname="{{ case.scenario }}" name="{{ case.variant }}">
    {%- if not case.passed %}
      <failure type="expectation" message="{{ case.problems | join("; ") }}">{{ case.story or "" }}{{ case.replay }}</failure>
    {%- endif %}
    </testcase>
  {%- endfor %}
  </testsuite>
</testsuites>
"#;

/// One variant, judged.
#[derive(Serialize)]
pub(crate) struct Case {
    scenario: String,
    variant: String,
    description: String,
    pub passed: bool,
    score: u64,
    out_of: u64,
    /// Each demand that was not met, or else why the program could not be judged.
    problems: Vec<String>,
    /// A seed that shows it, with its story and the command that replays it.
    seed: Option<u64>,
    story: Option<String>,
    replay: Option<String>,
}

impl Case {
    /// With all its points.
    pub fn new(scenario: &Scenario, variant: &Variant) -> Self {
        let points = variant.points.unwrap_or(1);
        Self {
            scenario: scenario.name.clone(),
            variant: variant.name.clone(),
            description: variant.description.clone(),
            passed: true,
            score: points,
            out_of: points,
            problems: Vec::new(),
            seed: None,
            story: None,
            replay: None,
        }
    }

    pub fn lost(
        self,
        problems: Vec<String>,
        seed: u64,
        story: Option<String>,
        replay: String,
    ) -> Self {
        let story = story.map(|story| strip_str(&story).to_string());
        Self {
            passed: false,
            score: 0,
            problems,
            seed: Some(seed),
            story,
            replay: Some(replay),
            ..self
        }
    }

    fn line(&self) -> String {
        let (style, sign) = if self.passed { (GOOD, '✓') } else { (BAD, '✗') };
        let Self { scenario, variant, score, out_of, .. } = self;
        styled(style, &format!("{sign} {score}/{out_of}  {scenario} · {variant}"))
    }
}

fn total(cases: &[Case]) -> [u64; 2] {
    [cases.iter().map(|case| case.score).sum(), cases.iter().map(|case| case.out_of).sum()]
}

/// Why each point was lost, and then the score, which is thus what stays on the screen.
pub(crate) fn text(cases: &[Case]) -> String {
    let indented = |text: &String| {
        String::from_iter(
            text.lines().map(|line| format!("  {}", inert(line)).trim_end().to_owned() + "\n"),
        )
    };
    let lost = cases.iter().filter(|case| !case.passed).map(|case| {
        let problems: String = case.problems.iter().map(indented).collect();
        let story: String =
            case.story.iter().map(|story| format!("\n{}", indented(story))).collect();
        let replay = indented(&format!("See why: {}", case.replay.as_deref().unwrap_or_default()));
        format!("{}{problems}{story}{replay}\n", case.line())
    });
    let [score, out_of] = total(cases);
    String::from_iter(lost.chain(cases.iter().map(Case::line)))
        + &styled(STRONG, &format!("Score: {score} of {out_of}"))
}

pub(crate) fn json(cases: &[Case]) -> String {
    let ([score, out_of], version) = (total(cases), env!("CARGO_PKG_VERSION"));
    let grade = json!({ "score": score, "out_of": out_of, "cases": cases });
    format!(
        "{:#}\n",
        json!({ "format": crate::explore::FORMAT, "version": version, "grade": grade })
    )
}

pub(crate) fn junit(cases: &[Case]) -> String {
    let [score, out_of] = total(cases);
    xml(JUNIT, context! { cases, score, out_of })
}

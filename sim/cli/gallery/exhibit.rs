//! Runs one scenario, and chooses its figures.

use crate::{
    cli::{
        failure::Failure,
        pictures::{self, Cast},
        progress::failure,
    },
    explore::{self, Body, Heading, Results, Runner, Scan, ScenarioResult},
    kernel::plan::Trigger,
    render::{
        charts::{self, Metrics},
        style::{Figure, Style},
    },
    scenario::Scenario,
};

pub(super) struct Exhibit {
    pub run: ScenarioResult,
    /// The one that teaches most comes first.
    pub figures: Vec<Figure>,
}

impl Exhibit {
    pub fn of(runner: &Runner, scenario: &Scenario) -> Result<Self, Failure> {
        let (style, seeds) = (Style::default(), &scenario.seeds);
        let heading = |verb, flags: &[String]| Heading::new(scenario, verb, flags, seeds.clone());
        let failed = |stop| failure(stop, scenario);

        runner.expect((seeds.end - seeds.start).saturating_mul(scenario.variants.len() as u64));
        let run =
            runner.scenario(scenario, heading("run", &[]), seeds.clone(), false).map_err(failed)?;
        let mut figures =
            Cast::contrast(&run).draw(scenario, |runs| pictures::of_runs(&style, runs))?;
        let results = Results::new(Body::Run(vec![run.clone()]));
        figures.extend(charts::of_scenario(&style, &results, &run, Metrics::Telling));

        if !scenario.sweep.is_empty() {
            let sweep = explore::sweep(
                runner,
                scenario,
                heading("sweep", &[]),
                &scenario.sweep,
                seeds.clone(),
            );
            figures.extend(charts::of_search(
                &style,
                &Results::new(Body::Sweep(sweep.map_err(failed)?)),
            ));
        }
        if let Some(fault) = fault_to_scan(scenario) {
            let flags = ["--fault".into(), fault.clone(), "--seed".into(), seeds.start.to_string()];
            let scan = Scan { fault, seed: seeds.start, keep_faults: false };
            let scan =
                explore::scan(runner, scenario, heading("scan", &flags), &scan).map_err(failed)?;
            figures.extend(charts::of_search(&style, &Results::new(Body::Scan(scan))));
        }

        let rank = |figure: &Figure| SHOWN.iter().position(|name| *name == figure.name);
        figures.retain(|figure| rank(figure).is_some());
        figures.sort_by_key(rank);
        Ok(Self { run, figures })
    }
}

const SHOWN: [&str; 10] = [
    "matrix",
    "timeline",
    "rates",
    "sweep",
    "sweep-curves",
    "scan",
    "metrics",
    "values",
    "ring",
    "clocks",
];

/// Where a model names its endings and one fault hangs on an event, the lesson is which event.
fn fault_to_scan(scenario: &Scenario) -> Option<String> {
    let first = &scenario.variants[0];
    let ([key], [fault]) = (&first.fault_keys[..], &first.plan.faults[..]) else { return None };
    let has_endings = !first.model.criteria.labels.is_empty();
    (has_endings && matches!(fault.trigger, Trigger::On { .. })).then(|| key.clone())
}

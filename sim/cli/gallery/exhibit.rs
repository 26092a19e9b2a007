//! Runs one scenario, and chooses its figures.

use crate::{
    cli::{
        Failure,
        pictures::{self, Cast},
    },
    explore::{self, Body, Heading, Results, Runner, Scan, ScenarioResult},
    kernel::{plan::Trigger, trace::What},
    render::{
        charts::{self, Metrics},
        story::{Replayed, focus::is_notable},
        style::{Figure, Style},
    },
    scenario::Scenario,
};

/// The figures that a gallery keeps, in the order of its index.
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
/// A longer scan is for study, not for a slide.
const MOST_SCANNED: usize = 24;
const SEEDS_TRIED: usize = 8;

pub(super) struct Exhibit {
    pub run: ScenarioResult,
    /// The one that teaches most comes first.
    pub figures: Vec<Figure>,
}

impl Exhibit {
    /// About how many runs [`Self::of`] takes.
    pub fn runs(scenario: &Scenario) -> u64 {
        let points =
            scenario.sweep.iter().map(|axis| axis.values.len()).reduce(usize::saturating_mul);
        let each_seed =
            points.unwrap_or(0).saturating_add(1).saturating_mul(scenario.variants.len());
        (scenario.seeds.end - scenario.seeds.start).saturating_mul(each_seed as u64)
    }

    pub fn of(runner: &Runner, scenario: &Scenario) -> Result<Self, Failure> {
        let (style, seeds) = (Style::default(), &scenario.seeds);
        let heading = |verb, flags: &[String]| Heading::new(scenario, verb, flags, seeds.clone());
        let failed = |stop| Failure::stopped(stop, scenario);

        let run =
            runner.scenario(scenario, heading("run", &[]), seeds.clone(), false).map_err(failed)?;
        // Where nothing breaks, the lesson is in the numbers more than in one run.
        let is_measured = run.variants.iter().all(|variant| variant.summary.first_seed().is_none());
        let mut cast = Cast::contrast(&run);
        if is_measured {
            cast.seed = liveliest_seed(scenario)?;
        }
        let mut figures = cast.draw(scenario, |runs| {
            let mut figures = pictures::of_runs(&style, runs);
            figures.retain(|figure| !teaches_nothing(runs, &figure.name));
            figures
        })?;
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
            if scan.variants.iter().all(|variant| variant.points.len() <= MOST_SCANNED) {
                figures.extend(charts::of_search(&style, &Results::new(Body::Scan(scan))));
            }
        }

        let rank = |figure: &Figure| SHOWN.iter().position(|name| *name == figure.name);
        figures.retain(|figure| rank(figure).is_some());
        figures.sort_by_key(|figure| (!(is_measured && figure.name == "sweep"), rank(figure)));
        Ok(Self { run, figures })
    }
}

fn notable_records(run: &Replayed) -> usize {
    run.trace.records.iter().filter(|record| is_notable(run.trace, record)).count()
}

/// Of the first few seeds, the one in which most happens to the first variant.
fn liveliest_seed(scenario: &Scenario) -> Result<u64, Failure> {
    let mut best = (0, scenario.seeds.start);
    for seed in scenario.seeds.clone().take(SEEDS_TRIED) {
        let count =
            Cast { variants: vec![0], seed }.draw(scenario, |runs| notable_records(&runs[0]))?;
        if count > best.0 {
            best = (count, seed);
        }
    }
    Ok(best.1)
}

/// Whether a figure is all but empty, or shows the same for the broken variant and the fixed one.
fn teaches_nothing(runs: &[Replayed], figure: &str) -> bool {
    let values = |run: &Replayed| -> Vec<_> {
        let values = run.trace.records.iter().filter_map(|record| match record.what {
            What::Value { name, value } => Some((record.time, record.node, name, value)),
            _ => None,
        });
        values.collect()
    };
    match (figure, runs) {
        ("values", [one, other]) => values(one) == values(other),
        ("timeline", _) => {
            runs.iter().all(|run| run.trace.violations.is_empty() && notable_records(run) < 2)
        }
        ("ring", [one, other]) => {
            crate::model::Dial::of(one.trace) == crate::model::Dial::of(other.trace)
        }
        _ => false,
    }
}

/// Where a model names its endings and one fault hangs on an event, the lesson is which event.
fn fault_to_scan(scenario: &Scenario) -> Option<String> {
    let first = &scenario.variants[0];
    let ([key], [fault]) = (&first.fault_keys[..], &first.plan.faults[..]) else { return None };
    let has_endings = !first.model.criteria.labels.is_empty();
    (has_endings && matches!(fault.trigger, Trigger::On { .. })).then(|| key.clone())
}

//! Runs one scenario, and chooses its figures.

use crate::{
    cli::{Failure, pictures::Cast},
    explore::{self, Body, Heading, Results, Runner, Scan, ScenarioResult},
    kernel::{plan::Trigger, trace::What},
    render::{
        charts::{self, Metrics},
        replayed::Replayed,
        story::is_notable,
        style::{Figure, Style},
    },
    scenario::{FIGURES, Problem, Scenario, View},
};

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
        let points = scenario
            .sweep
            .iter()
            .filter(|_| keeps(scenario, "sweep"))
            .map(|axis| axis.values.len())
            .reduce(usize::saturating_mul);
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
        let mut cast = Cast::staged(scenario, &run);
        if is_measured && scenario.figure.seed.is_none() {
            cast.seed = liveliest_seed(scenario)?;
        }
        let footage = cast.shoot(scenario, &View::default())?;
        let mut figures = footage.figures(scenario, &style, "");
        let results = Results::new(Body::Run(vec![run.clone()]));
        figures.extend(charts::of_scenario(&style, &results, &run, Metrics::Telling));

        if !scenario.sweep.is_empty() && keeps(scenario, "sweep") {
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
        if let Some(fault) = fault_to_scan(scenario).filter(|_| keeps(scenario, "scan")) {
            let flags = ["--fault".into(), fault.clone(), "--seed".into(), seeds.start.to_string()];
            let scan = Scan { fault, seed: seeds.start, keep_faults: false };
            let scan =
                explore::scan(runner, scenario, heading("scan", &flags), &scan).map_err(failed)?;
            if scan.variants.iter().all(|variant| variant.points.len() <= MOST_SCANNED) {
                figures.extend(charts::of_search(&style, &Results::new(Body::Scan(scan))));
            }
        }

        let named = |name: &String| {
            figures.iter().find(|figure| figure.name == *name).cloned().ok_or_else(|| {
                let message = format!("{} has nothing to draw as `{name}`", scenario.origin);
                Problem::new(message, "take it out of `gallery` in [figure]")
            })
        };
        if !scenario.figure.gallery.is_empty() {
            let figures = scenario.figure.gallery.iter().map(named).collect::<Result<_, _>>()?;
            return Ok(Self { run, figures });
        }
        let rank = |figure: &Figure| FIGURES.iter().position(|name| *name == figure.name);
        figures
            .retain(|it| rank(it).is_some() && !teaches_nothing(&footage.runs(scenario), &it.name));
        figures.sort_by_key(|figure| (!(is_measured && figure.name == "sweep"), rank(figure)));
        Ok(Self { run, figures })
    }
}

/// Whether the gallery may keep a figure whose name starts so.
fn keeps(scenario: &Scenario, start: &str) -> bool {
    let named = &scenario.figure.gallery;
    named.is_empty() || named.iter().any(|name| name.starts_with(start))
}

fn notable_records(run: &Replayed) -> usize {
    run.trace.records.iter().filter(|record| is_notable(run.trace, record)).count()
}

/// Of the first few seeds, the one in which most happens to the first variant.
fn liveliest_seed(scenario: &Scenario) -> Result<u64, Failure> {
    let mut best = (0, scenario.seeds.start);
    for seed in scenario.seeds.clone().take(SEEDS_TRIED) {
        let footage = Cast { variants: vec![0], seed }.shoot(scenario, &View::default())?;
        let count = notable_records(&footage.runs(scenario)[0]);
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
        ("timeline" | "storyboard", _) => {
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

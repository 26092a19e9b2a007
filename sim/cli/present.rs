//! Prints results, and saves them.

use super::{
    Failure,
    figures::{FigureArgs, Names},
    files,
    out::Out,
    pictures,
    progress::note,
};
use crate::{
    explore::{Body, Results},
    render::{
        charts::{self, Metrics},
        failure::INTERRUPTED,
        report, tables,
    },
    scenario::Scenario,
};
use clap::{
    Arg, ValueEnum,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};
use std::{path::PathBuf, process::ExitCode};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
    /// JUnit XML, for the results of `run`
    Junit,
}

#[derive(clap::Args)]
pub(super) struct Presentation {
    /// How to print the results
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also write results.json, the figures and index.html to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    figures: FigureArgs,
}

/// Keeps `junit` out of a command's help. Whoever asks for it is still told why not.
pub(super) fn without_junit(format: Arg) -> Arg {
    let values = [Format::Text, Format::Json, Format::Csv].map(|it| it.to_possible_value());
    let values = values.into_iter().flatten().chain([PossibleValue::new("junit").hide(true)]);
    format
        .value_parser(PossibleValuesParser::new(values).try_map(|it| Format::from_str(&it, false)))
}

fn no_junit() -> Failure {
    Failure::input("only `run` has verdicts for --format junit", "choose text, json or csv")
}

impl Presentation {
    /// Refuses, before any work is done, what could not be delivered after it.
    pub fn prepare(&self, has_verdicts: bool) -> Result<(), Failure> {
        if self.format == Format::Junit && !has_verdicts {
            return Err(no_junit());
        }
        let mut folders = self.out.iter().flat_map(|out| out.ancestors());
        match folders.find(|folder| folder.exists()).filter(|nearest| !nearest.is_dir()) {
            Some(file) => Err(Failure::input(
                format!("--out needs a folder, and {} is a file", file.display()),
                "choose another name",
            )),
            None => Ok(()),
        }
    }

    pub fn writes_json(&self) -> bool {
        self.format == Format::Json || self.out.is_some()
    }

    /// Prints and saves. If one of the two fails, the other still keeps the work from being lost.
    pub fn show(&self, results: &Results, scenarios: &[Scenario]) -> Result<(), Failure> {
        let printed = files::print(&match (self.format, &results.body) {
            (Format::Text, _) => tables::text(results),
            (Format::Json, _) => results.to_json(),
            (Format::Csv, _) => tables::csv(results),
            (Format::Junit, Body::Run(runs)) => tables::junit(runs, results.is_partial()),
            (Format::Junit, _) => return Err(no_junit()),
        });
        match &self.out {
            // Part of a run must not replace the whole of an earlier one.
            Some(out) if results.interrupted => note(&format!("{} is unchanged.", out.display())),
            Some(out) => Out::fill(out, |out| self.save(out, results, scenarios))?,
            None => {}
        }
        printed
    }

    /// `scenarios` is empty for results that were read from a file, which have only their charts.
    fn save(
        &self,
        out: &mut Out,
        results: &Results,
        scenarios: &[Scenario],
    ) -> Result<(), Failure> {
        out.write("results.json", results.to_json())?;
        let style = self.figures.style();
        // One list for each scenario.
        let mut figures = Vec::new();
        let mut openings = Vec::new();
        if let Body::Run(runs) = &results.body {
            let mut folders = Names::default();
            for (index, run) in runs.iter().enumerate() {
                let mut drawn = charts::of_scenario(&style, results, run, Metrics::All);
                if let Some(scenario) = scenarios.get(index) {
                    drawn.extend(pictures::of_run(&style, scenario, run)?);
                }
                let own = folders.claim(&run.heading.name) + "/";
                self.figures.save(out, if runs.len() > 1 { &own } else { "" }, &drawn)?;
                figures.push(drawn);
                let cast = scenarios.get(index).map(|it| pictures::Cast::opening(it, run));
                openings.extend(cast.map(|cast| (cast.variants[0], cast.seed)));
            }
        } else {
            figures.push(charts::of_search(&style, results));
            self.figures.save(out, "", &figures[0])?;
        }
        let report = report::of_results(results, scenarios, &figures, &openings, &style)?;
        out.write("index.html", report)
    }
}

/// The exit status of a command that has just made these results.
pub(super) fn status(results: &Results) -> ExitCode {
    if results.interrupted {
        note("Interrupted: the results cover only the seeds that had finished.");
        return INTERRUPTED.into();
    }
    u8::from(results.has_failed()).into()
}

//! Results as JSON, and back.

use super::{Body, FORMAT, Point, Results};
use crate::scenario::Problem;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

/// The limit on a file of results, for reading and so for writing.
pub(crate) const MAX_SAVED_BYTES: u64 = 1 << 30;
/// A sweep of more points is written with no indentation, which would be half of it.
const MOST_INDENTED_POINTS: usize = 1_000;

/// What tells results from other JSON.
#[derive(Default, Deserialize)]
struct Envelope {
    format: Value,
    #[serde(alias = "sweep", alias = "threshold", alias = "scan", alias = "risk")]
    scenarios: Option<IgnoredAny>,
}

impl Results {
    pub fn to_json(&self) -> String {
        let is_large = matches!(&self.body, Body::Sweep(sweep)
            if sweep.variants.iter().map(|it| it.points.len()).sum::<usize>() > MOST_INDENTED_POINTS);
        let write = if is_large { serde_json::to_string } else { serde_json::to_string_pretty };
        write(self).expect("every key is a string") + "\n"
    }

    /// Reads saved results. The error reads on from the file's name.
    pub fn from_json(text: &str) -> Result<Self, Problem> {
        const HELP: &str = "save results with --format json or --out";
        let envelope = match serde_json::from_str(text) {
            Ok(envelope) => envelope,
            Err(error) if error.is_data() => Envelope::default(),
            Err(error) => return Err(Problem::new(format!("is not whole JSON ({error})"), HELP)),
        };
        match envelope.format.as_u64() {
            Some(format) if format > FORMAT.into() => Err(Problem::new(
                format!("is in format {format}, and this release reads format {FORMAT}"),
                "use a newer release",
            )),
            Some(1..) if envelope.scenarios.is_some() => {
                let damaged = |why| Problem::new(format!("is damaged ({why})"), "make it again");
                let results: Self =
                    serde_json::from_str(text).map_err(|error| damaged(error.to_string()))?;
                results.check().map_err(|why| damaged(why.into()))?;
                Ok(results)
            }
            _ => Err(Problem::new("holds no results of run, sweep, threshold, scan or risk", HELP)),
        }
    }

    /// Checks the shapes that tables and charts rely on.
    fn check(&self) -> Result<(), &'static str> {
        let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };
        let has_values = |points: &[Point], count| points.iter().all(|it| it.values.len() == count);
        let has_variants = match &self.body {
            Body::Run(scenarios) => {
                !scenarios.is_empty() && scenarios.iter().all(|it| !it.variants.is_empty())
            }
            Body::Sweep(sweep) => {
                require((1..=2).contains(&sweep.axes.len()), "a sweep has one or two axes")?;
                let count: usize = sweep.axes.iter().map(|axis| axis.values.len()).product();
                let mut grids = sweep.variants.iter().map(|variant| &variant.points);
                let fits = grids.all(|it| it.len() == count && has_values(it, sweep.axes.len()));
                require(fits && count > 0, "its points do not fill its axes")?;
                !sweep.variants.is_empty()
            }
            Body::Threshold(threshold) => {
                let mut tried = threshold.variants.iter().map(|variant| &variant.points);
                require(tried.all(|it| !it.is_empty() && has_values(it, 1)), "points are missing")?;
                !threshold.variants.is_empty()
            }
            Body::Scan(scan) => !scan.variants.is_empty(),
            Body::Risk(risk) => !risk.variants.is_empty(),
        };
        require(has_variants, "it has no variants")
    }
}

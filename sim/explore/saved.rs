//! Results as JSON, and back.

use super::{Body, FORMAT, Point, Results};
use serde_json::Value;

impl Results {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// Reads saved results. The error reads on from the file's name.
    pub fn from_json(text: &str) -> Result<Self, String> {
        const FIX: &str = "save results with --format json or --out";
        let value: Value = serde_json::from_str(text)
            .map_err(|error| format!("is not whole JSON ({error}); {FIX}"))?;
        let has_body = ["scenarios", "sweep", "threshold", "scan"].map(|key| value.get(key));
        match value["format"].as_u64() {
            Some(format) if format > FORMAT.into() => Err(format!(
                "is in format {format}, and this release reads format {FORMAT}; use a newer release"
            )),
            Some(1..) if has_body.iter().any(Option::is_some) => {
                let damaged = |why| format!("is damaged ({why}); make it again");
                let results: Self =
                    serde_json::from_value(value).map_err(|error| damaged(error.to_string()))?;
                results.check().map_err(|why| damaged(why.into()))?;
                Ok(results)
            }
            _ => Err(format!("holds no results of run, sweep, threshold or scan; {FIX}")),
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
        };
        require(has_variants, "it has no variants")
    }
}

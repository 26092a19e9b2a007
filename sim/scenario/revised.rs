//! Scenarios as a page changes them: text that came from a link or an editor, and settings that
//! are laid over one variant after another.

use super::{
    Options, Problem, Scenario, find,
    measured::Measurements,
    overlay::Change,
    problem::Source,
    setting::{Setting, path_keys},
};
use crate::model::Registry;
use std::sync::Arc;

/// A file or a built-in, as it was when it was read.
pub(crate) struct Original(Arc<Source>);

impl Original {
    /// Reads what a command line names.
    pub fn read(origin: &str) -> Result<Self, Problem> {
        find::source(origin).map(Self)
    }

    /// Reads no file, whatever `name` is.
    pub fn builtin(name: &str) -> Result<Self, Problem> {
        find::builtin(name).map(|it| Self(Source::given(it.name, it.text)))
    }

    pub fn origin(&self) -> &str {
        &self.0.name
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }
}

impl Scenario {
    /// Loads `text` in the place of `original`. It and its revisions can read only the files that
    /// the original names.
    pub fn confined(
        registry: &Registry,
        origin: &str,
        text: &str,
        original: Option<&Original>,
    ) -> Result<Self, Problem> {
        let folder = original.map(|it| it.0.folder.clone()).unwrap_or_default();
        let source = Arc::new(Source { name: origin.into(), text: text.into(), folder });
        let files = Measurements::only_those_of(original.and_then(|it| Setting::parse(&it.0).ok()));
        Self::from_source(registry, &source, &Options::default(), files)
    }

    /// With just one variant, and those of the `PATH=VALUE` settings that it takes.
    pub fn revised(&self, variant: &str, sets: &[String]) -> Result<Self, Problem> {
        let changes = sets.iter().map(|set| Change::parse(set)).collect::<Result<Vec<_>, _>>()?;
        let (variant, applied) = self.layers.resolve_with(variant, &changes)?;
        let sets = sets.iter().zip(applied).filter(|it| it.1).map(|it| it.0.clone());
        let caption = |text: &str| {
            self.variants.iter().fold(variant.caption(text), |text, other| other.caption(&text))
        };
        Ok(Self {
            title: caption(&self.written[0]),
            description: caption(&self.written[1]),
            sets: self.sets.iter().cloned().chain(sets).collect(),
            variants: vec![variant],
            ..self.clone()
        })
    }

    /// Whether the title or the description quotes the setting.
    pub fn quotes(&self, path: &str) -> bool {
        self.written.iter().any(|text| text.contains(&format!("{{{path}}}")))
    }

    /// Whether the file gives the setting a value in this variant.
    pub fn writes(&self, variant: &str, path: &str) -> bool {
        let find =
            |settings| path_keys(path).iter().try_fold(settings, |it, key| Setting::get(it, key));
        self.layers.settings(variant).is_ok_and(|settings| find(settings).is_some())
    }
}

//! The playground: one page, and the engine that answers it.
//!
//! The page sends an [`Ask`] as JSON and gets JSON back, over HTTP from `play` or from a worker in
//! `playground.html`. Every ask names its whole [`State`], so the engine only caches.

mod controls;
mod hunt;
mod run;
mod seeds;
mod session;
mod stops;
#[cfg(all(test, feature = "models"))]
mod tests;
pub mod wasm;

use crate::{
    explore::{Progress, Runner},
    model::Registry,
    render::{
        failure::Failure,
        player::{Site, pack},
    },
    scenario::{Original, Problem, Scenario},
};
use minijinja::context;
use serde::Deserialize;
use serde_json::{Value, json};
use session::{Cache, State};

const SITE: Site = Site {
    template: include_str!("playground.html"),
    styles: include_str!("playground.css"),
    modules: &[
        include_str!("script/engine.js"),
        include_str!("script/link.js"),
        include_str!("script/trail.js"),
        include_str!("script/settings.js"),
        include_str!("script/pokes.js"),
        include_str!("script/rates.js"),
        include_str!("script/editor.js"),
        include_str!("script/gallery.js"),
        include_str!("script/desk.js"),
        include_str!("script/tools.js"),
        include_str!("script/main.js"),
    ],
};

/// The page. With no `wasm` to carry, it asks the server that it came from.
pub(crate) fn page(wasm: Option<&[u8]>) -> String {
    SITE.render(context! { wasm => wasm.map(pack), worker => include_str!("script/worker.js") })
}

/// `script/engine.js` has the types of the answers.
#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "kebab-case")]
enum Ask {
    Catalogue,
    /// The scenario that `play` was given, as it is now.
    Given,
    Run {
        state: State,
    },
    Page {
        state: State,
        records: [usize; 2],
        is_full: bool,
    },
    Figures {
        state: State,
    },
    Save {
        state: State,
    },
    Shrink {
        state: State,
    },
    /// A shrunk run that breaks something, with faults of these kinds in place of the state's.
    Hunt {
        state: State,
        kinds: Vec<String>,
    },
    /// What the run violates, and no more.
    Verdict {
        state: State,
    },
    /// Some more seeds, on top of those that an earlier answer has summed.
    Rates {
        state: State,
        so_far: String,
    },
    /// A failing seed among some that follow the state's, after `tried` that were not.
    Find {
        state: State,
        tried: u64,
    },
}

/// Why an ask has no answer.
#[derive(Debug)]
enum Refusal {
    Input(Problem),
    Run(Failure),
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::Input(problem)
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::Run(failure)
    }
}

impl Refusal {
    /// A place is in the units that a text area counts in, and comes with the text it is in.
    fn json(&self) -> Value {
        match self {
            Self::Run(failure) => json!({ "error": failure.message }),
            Self::Input(problem) => {
                let place = problem.span().map(|(text, span)| {
                    let units = |at| text[..text.floor_char_boundary(at)].encode_utf16().count();
                    json!({ "text": text, "start": units(span.start), "end": units(span.end) })
                });
                json!({ "error": problem.report(), "place": place })
            }
        }
    }
}

pub(crate) struct Engine {
    registry: Registry,
    /// What the command line has named. No other file is read, but for those that this one names.
    given: Option<String>,
    cache: Cache,
}

impl Engine {
    pub fn new(registry: Registry, given: Option<String>) -> Self {
        Self { registry, given, cache: Cache::default() }
    }

    /// Setting `progress` to interrupted abandons a search.
    pub fn answer(&self, ask: &[u8], progress: &Progress) -> Vec<u8> {
        let ask = serde_json::from_slice(ask).map_err(|error| {
            Problem::new(format!("this is no state of the playground: {error}"), "check the link")
        });
        let answer = ask.map_err(Refusal::from).and_then(|ask| self.work(ask, progress));
        answer.unwrap_or_else(|refusal| bytes(refusal.json()))
    }

    fn work(&self, ask: Ask, progress: &Progress) -> Result<Vec<u8>, Refusal> {
        let runner = || Runner::new(Some(1), progress);
        Ok(bytes(match ask {
            Ask::Run { state } => return self.run(&state),
            Ask::Catalogue => self.catalogue(),
            Ask::Given => {
                let given = self.given.as_deref().map(Original::read).transpose()?;
                json!({ "given": given.map(|it| json!({ "name": it.origin(), "text": it.text() })) })
            }
            Ask::Page { state, records, is_full } => self.played(&state)?.page(records, is_full),
            Ask::Figures { state } => self.played(&state)?.figures(),
            Ask::Save { state } => self.session(&state)?.save()?,
            Ask::Shrink { state } => self.session(&state)?.shrink(&runner()?)?,
            Ask::Hunt { state, kinds } => self.session(&state)?.hunt(&runner()?, &kinds)?,
            Ask::Verdict { state } => self.session(&state)?.verdict()?,
            Ask::Rates { state, so_far } => self.session(&state)?.rates(&runner()?, &so_far)?,
            Ask::Find { state, tried } => self.session(&state)?.find(tried)?,
        }))
    }

    fn catalogue(&self) -> Value {
        let entry = |(family, it): (_, Scenario)| json!({ "family": family, "name": it.name, "title": it.title, "description": it.description });
        json!({ "scenarios": Value::from_iter(Scenario::builtins(&self.registry).into_iter().map(entry)) })
    }
}

fn bytes(answer: impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(&answer).expect("an answer has a JSON form")
}

//! `[figure]`: the run that a scenario's figures show, and how.

use super::{
    Problem, Variant,
    load::seed,
    setting::Setting,
    view::{Selector, View},
};
use crate::kernel::trace::kernel_events;
use serde_json::{Map, Value, json};
use std::sync::LazyLock;
use wildmatch::WildMatch;

/// The figures that `gallery` can name, in the order in which one that names none has them.
pub(crate) const FIGURES: [&str; 11] = [
    "matrix",
    "timeline",
    "storyboard",
    "rates",
    "sweep",
    "sweep-curves",
    "scan",
    "metrics",
    "values",
    "ring",
    "clocks",
];
/// The limit on each list and table.
const MOST_ENTRIES: usize = 100;

/// Each key's JSON Schema.
pub(super) static KEYS: LazyLock<Value> = LazyLock::new(|| {
    let list = |doc: &str| json!({ "type": ["string", "array"], "description": doc });
    let text = |doc: &str| json!({ "type": "string", "description": doc });
    let table = |doc: &str| json!({ "type": "object", "description": doc });
    json!({
        "variants": list("The variants to draw, the broken one first."),
        "seed": { "type": "integer", "minimum": 0, "description": "The seed to draw, and the one that `replay` takes." },
        "invariant": text("Explain only this invariant's first violation."),
        "shrink": { "type": "boolean", "default": false, "description": "Whether to draw the run with only the firings that its violation needs." },
        "nodes": list("The lanes: names or globs."),
        "from": text("Where the window starts, in true time."),
        "to": text("Where it ends."),
        "show": list("Events, remarks and kinds of message to draw in any case, each as `NODE:NAME#N`. The node and the number are optional, and globs work."),
        "hide": list("Those to leave out. A witness is drawn all the same."),
        "notes": table("Words to pin to events, as in `\"lock.expired\" = \"Nobody tells the holder.\"`"),
        "names": table("What to call nodes and faults, as in `client-1 = \"Alice\"`."),
        "gallery": list("The figures that `gallery` keeps, as in `[\"timeline\", \"sweep\"]`."),
    })
});

#[derive(Clone, Debug, Default)]
pub(crate) struct Staging {
    pub variants: Vec<String>,
    pub seed: Option<u64>,
    pub is_shrunk: bool,
    pub gallery: Vec<String>,
    view: View,
}

impl Staging {
    /// `variants` are all that the file has. Names of nodes, events and the like are checked
    /// against the variants in `resolved`, if there are any.
    pub(super) fn read(
        table: &Setting,
        variants: &[&str],
        resolved: &[Variant],
    ) -> Result<Self, Problem> {
        let keys: Vec<_> =
            KEYS.as_object().into_iter().flat_map(Map::keys).map(|it| &**it).collect();
        table.only("figure key", &keys)?;
        let known = Known(resolved);
        let names = |key: &str, check: &dyn Fn(&str) -> Result<(), Problem>| {
            let checked = |setting: &Setting| {
                let names = texts(setting)?;
                let all = names.iter().try_for_each(|name| check(name));
                all.map(|()| names).map_err(|problem| problem.or_at(&setting.place))
            };
            table.read(key, checked).map(Option::unwrap_or_default)
        };
        let selectors = |key: &str| -> Result<Vec<_>, Problem> {
            let texts = names(key, &|text| known.selector(text).map(drop))?;
            Ok(texts.iter().filter_map(|text| Selector::parse(text)).collect())
        };
        let invariant = |setting: &Setting| {
            let name = setting.text()?;
            known.invariant(name).map(|()| name.to_owned()).map_err(|it| it.or_at(&setting.place))
        };
        let view = View {
            from: table.read("from", Setting::time)?,
            to: table.read("to", Setting::time)?,
            nodes: names("nodes", &|pattern| known.node(pattern))?,
            invariant: table.read("invariant", invariant)?,
            show: selectors("show")?,
            hide: selectors("hide")?,
            notes: pairs(table, "notes", |key| known.selector(key))?,
            names: pairs(table, "names", |key| known.node_or_fault(key).map(|()| key.to_owned()))?,
        };
        if let Some(to) = table.get("to").filter(|_| view.to <= Some(view.from.unwrap_or_default()))
        {
            return Err(to.expected("a time after `from`"));
        }
        Ok(Self {
            variants: names("variants", &|name| one_of("variant", name, variants))?,
            seed: table.read("seed", seed)?,
            is_shrunk: table.read("shrink", Setting::flag)?.unwrap_or(false),
            gallery: names("gallery", &|name| one_of("figure", name, &FIGURES))?,
            view,
        })
    }

    /// Whether these are runs that the table was written for.
    pub fn is_about(&self, variants: &[&Variant], seed: u64) -> bool {
        let is_listed = |variant: &&Variant| self.variants.contains(&variant.name);
        self.seed.is_none_or(|own| own == seed)
            && (self.variants.is_empty() || variants.iter().all(is_listed))
    }

    /// How to show these runs. Only the names hold for runs that the table is not about.
    pub fn view(&self, variants: &[&Variant], seed: u64) -> View {
        match self.is_about(variants, seed) {
            true => self.view.clone(),
            false => View { names: self.view.names.clone(), ..View::default() },
        }
    }

    /// The table as a file would write it.
    pub(super) fn settings(&self) -> Value {
        let Self { variants, seed, is_shrunk, gallery, view } = self;
        let written = |all: &[Selector]| Vec::from_iter(all.iter().map(Selector::to_string));
        let notes = view.notes.iter().map(|(on, text)| (on.to_string(), text.as_str()));
        let mut table = json!({
            "variants": variants, "seed": seed, "invariant": view.invariant,
            "shrink": is_shrunk.then_some(true), "nodes": view.nodes, "from": view.from,
            "to": view.to, "show": written(&view.show), "hide": written(&view.hide),
            "notes": Value::from_iter(notes), "names": Value::from_iter(view.names.clone()),
            "gallery": gallery,
        });
        let is_empty = |value: &Value| [Value::Null, json!([]), json!({})].contains(value);
        table.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !is_empty(value)));
        table
    }

    /// What a reproduction of that run keeps: its words, as far as it has what they name.
    pub(super) fn for_reproduction(&self, variant: &Variant, seed: u64) -> Self {
        let (known, all) = (Known(std::slice::from_ref(variant)), self.view(&[variant], seed));
        let View { mut names, mut notes, .. } = all;
        names.retain(|(name, _)| known.node_or_fault(name).is_ok());
        notes.retain(|(on, _)| known.selector(&on.to_string()).is_ok());
        Self { view: View { names, notes, ..View::default() }, ..Self::default() }
    }
}

/// A text, or a list of them.
fn texts(setting: &Setting) -> Result<Vec<String>, Problem> {
    let items = match setting.json() {
        Value::Array(items) => items,
        one => vec![one],
    };
    if items.len() > MOST_ENTRIES {
        return Err(too_many(setting));
    }
    let texts: Option<_> = items.iter().map(|item| item.as_str().map(String::from)).collect();
    texts.ok_or_else(|| setting.expected("a name in quotes, or a list of them"))
}

fn too_many(setting: &Setting) -> Problem {
    setting.key.problem(format!("this is past the limit of {MOST_ENTRIES} entries"), "use fewer")
}

/// The texts in the table at `key`, whose own keys may hold dots with or without quotes.
fn pairs<K>(
    table: &Setting,
    key: &str,
    read: impl Fn(&str) -> Result<K, Problem>,
) -> Result<Vec<(K, String)>, Problem> {
    let mut left =
        Vec::from_iter(table.entries(key)?.into_iter().rev().map(|it| (it.0.clone(), it.1)));
    let mut pairs = Vec::new();
    while let Some((path, setting)) = left.pop() {
        match setting.table() {
            Ok(inner) => {
                left.extend(inner.iter().rev().map(|it| (format!("{path}.{}", it.0), it.1)))
            }
            Err(_) if pairs.len() == MOST_ENTRIES => return Err(too_many(setting)),
            Err(_) => {
                let key = read(&path).map_err(|problem| problem.or_at(&setting.key))?;
                pairs.push((key, setting.text()?.to_owned()));
            }
        }
    }
    Ok(pairs)
}

fn one_of(what: &str, given: &str, known: &[&str]) -> Result<(), Problem> {
    known
        .contains(&given)
        .then_some(())
        .ok_or_else(|| Problem::unknown(what, given, known.to_vec()))
}

/// The names that some variants have. With no variants, any name will do.
struct Known<'a>(&'a [Variant]);

impl<'a> Known<'a> {
    fn check<I: Iterator<Item = &'a str>>(
        &self,
        what: &str,
        pattern: &str,
        is_glob: bool,
        names: impl Fn(&'a Variant) -> I,
    ) -> Result<(), Problem> {
        let glob = WildMatch::new(pattern);
        let fits = |name: &str| name == pattern || is_glob && glob.matches(name);
        match self.0.first() {
            Some(first) if !self.0.iter().flat_map(&names).any(fits) => {
                Err(Problem::unknown(what, pattern, names(first)))
            }
            _ => Ok(()),
        }
    }

    fn node(&self, pattern: &str) -> Result<(), Problem> {
        self.check("node", pattern, true, |it| it.model.nodes.iter().map(String::as_str))
    }

    fn node_or_fault(&self, name: &str) -> Result<(), Problem> {
        self.check("node or fault", name, false, |it| {
            let faults = it.plan.faults.iter().map(|fault| &fault.name);
            it.model.nodes.iter().chain(faults).map(String::as_str)
        })
    }

    fn invariant(&self, name: &str) -> Result<(), Problem> {
        self.check("invariant", name, false, |it| {
            it.model.criteria.invariants.iter().map(|it| it.name)
        })
    }

    fn selector(&self, text: &str) -> Result<Selector, Problem> {
        let selector = Selector::parse(text).ok_or_else(|| {
            let help = "count from 1, as in client-1:lock.acquired#2";
            Problem::new(format!("`{text}` has no number after its #"), help)
        })?;
        selector.node.iter().try_for_each(|pattern| self.node(pattern))?;
        self.check("event or message", &selector.name, true, |variant| {
            let about = &variant.model.entry.about;
            let terms = about.events.iter().chain(&about.remarks).chain(&about.messages);
            terms.map(|term| term.name).chain(kernel_events()).map(|name| -> &'a str { name })
        })?;
        Ok(selector)
    }
}

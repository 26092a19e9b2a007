//! The models that a program knows, with their types erased.

use super::{
    About, Invalid, Model, Parameter, closest,
    supplier::{Housing, Supplier},
};
use crate::kernel::{
    self, Abort, Cluster, Dist, Observer, Outcome, Time, criteria::Criteria, plan::Plan,
};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use std::{
    rc::Rc,
    sync::{Arc, OnceLock},
};

type Configure = fn(&Arc<Entry>, &Map<String, Value>) -> Result<Configured, Invalid>;
/// Parameters whose values were read from files, by name.
type Samples = Vec<(String, Dist)>;

pub(crate) const MAX_NODES: usize = 1_000;

/// A set of models, which the command line runs.
#[derive(Clone)]
pub struct Registry {
    program: &'static str,
    supplier: Option<Arc<dyn Supplier>>,
    models: Vec<Registered>,
}

/// Declaring a model and deriving its schema takes longer than many runs, so it waits for a use.
#[derive(Clone)]
struct Registered {
    name: &'static str,
    make: fn(&Registry, bool) -> Entry,
    is_builtin: bool,
    entry: Arc<OnceLock<Arc<Entry>>>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { program: "splitbrain", supplier: None, models: Vec::new() }
    }
}

impl Registry {
    /// Adds a model, in place of any with the same name.
    #[must_use]
    pub fn with<M: Model>(mut self) -> Self {
        self.models.retain(|model| model.name != M::NAME);
        self.models.push(Registered {
            name: M::NAME,
            make: Entry::of::<M>,
            is_builtin: false,
            entry: Arc::default(),
        });
        self
    }

    /// Names the program that has these models. The commands that results, figures and errors
    /// suggest then start with `program`, as it is written, in place of `splitbrain`.
    #[must_use]
    pub fn named(mut self, program: &'static str) -> Self {
        self.models.iter_mut().for_each(|model| model.entry = Arc::default());
        Self { program, ..self }
    }

    /// Has the servers of exercises come from `supplier`.
    pub(crate) fn supplied(self, supplier: Arc<dyn Supplier>) -> Self {
        let program = self.program;
        Self { supplier: Some(supplier), ..self }.named(program)
    }

    /// Says that the project's own tests show its models so far to repeat.
    pub(crate) fn built_in(mut self) -> Self {
        self.models.iter_mut().for_each(|model| model.is_builtin = true);
        self
    }

    pub(crate) fn program(&self) -> &'static str {
        self.program
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.models.iter().map(|model| model.name)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.names().filter_map(|name| self.get(name))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<Entry>> {
        let Registered { make, entry, is_builtin, .. } =
            self.models.iter().find(|model| model.name == name)?;
        Some(entry.get_or_init(|| Arc::new(make(self, *is_builtin))))
    }
}

/// One model, before it has parameters.
pub(crate) struct Entry {
    pub name: &'static str,
    pub about: About,
    pub parameters: Vec<Parameter>,
    /// The JSON Schema of its `[params]`, with no references.
    pub schema: Value,
    /// How a command line starts.
    pub program: &'static str,
    /// None unless it is an exercise, and a command line has named a program.
    pub supplier: Option<Arc<dyn Supplier>>,
    is_builtin: bool,
    configure: Configure,
}

impl Entry {
    fn of<M: Model>(registry: &Registry, is_builtin: bool) -> Self {
        let mut about = About::default();
        M::declare(&mut about);
        if (about.nodes.is_empty() || about.tasks.is_empty()) && M::default().validate().is_ok() {
            let mut cluster = Cluster::default();
            Rc::new(M::default()).build(&mut cluster);
            about.fill_in(cluster);
        }
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<M>().to_value();
        let defaults = Value::Object(values_of(&M::default()));
        let properties = schema["properties"].as_object().into_iter().flatten();
        let parameters = properties
            .map(|(name, schema)| Parameter::new(name, schema, &defaults[name]))
            .collect();
        let (name, program, configure) = (M::NAME, registry.program, configure::<M>);
        let supplier = registry.supplier.clone().filter(|_| about.is_programmed);
        Self { name, about, parameters, schema, program, supplier, is_builtin, configure }
    }

    /// Whether it has a user's code in it.
    pub fn may_not_repeat(&self) -> bool {
        !self.is_builtin || self.about.is_programmed
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// The model with these parameters, and its defaults for the rest.
    pub fn configure(
        self: &Arc<Self>,
        given: &Map<String, Value>,
        samples: Samples,
    ) -> Result<Configured, Invalid> {
        for (name, value) in given {
            let Some(parameter) = self.parameter(name) else {
                let fix =
                    match closest(name, self.parameters.iter().map(|known| known.name.as_str())) {
                        Some(guess) => format!("did you mean `{guess}`?"),
                        None => {
                            format!("`{} describe {}` lists those it has", self.program, self.name)
                        }
                    };
                return Err(Invalid::new(
                    name,
                    format!("{} has no parameter `{name}`; {fix}", self.name),
                ));
            };
            parameter.check(value).map_err(|message| Invalid::new(name, message))?;
        }
        let configured = Dist::by_reference(samples.iter().map(|(_, dist)| dist), || {
            let mut given = given.clone();
            given.extend(samples.iter().map(|(name, dist)| (name.clone(), json!(dist))));
            (self.configure)(self, &given)
        });
        Ok(Configured { samples, ..configured? })
    }
}

fn values_of(model: &impl serde::Serialize) -> Map<String, Value> {
    match serde_json::to_value(model) {
        Ok(Value::Object(values)) => {
            values.into_iter().filter(|(_, value)| !value.is_null()).collect()
        }
        _ => Map::new(),
    }
}

fn configure<M: Model>(
    entry: &Arc<Entry>,
    given: &Map<String, Value>,
) -> Result<Configured, Invalid> {
    // Laying the values over the model's own defaults lets it override those of a flattened part.
    let defaults = values_of(&M::default());
    let read = |values: &mut dyn Iterator<Item = (&String, &Value)>| {
        let all = defaults.iter().map(|(name, value)| (name.clone(), value.clone()));
        let all = all.chain(values.map(|(name, value)| (name.clone(), value.clone())));
        serde_json::from_value::<M>(all.collect())
    };
    let model = read(&mut given.iter()).map_err(|error| {
        // serde loses the path inside a flattened struct, so try each value by itself.
        let culprit =
            given.iter().find_map(|pair| Some((pair.0, read(&mut [pair].into_iter()).err()?)));
        culprit.map_or(Invalid::new("", error.to_string()), |(name, error)| {
            Invalid::new(name, error.to_string())
        })
    })?;
    model.validate()?;

    let mut cluster = Cluster::default();
    Rc::new(model.clone()).build(&mut cluster);
    let nodes = cluster.into_names();
    if nodes.len() > MAX_NODES {
        let counts = given.iter().filter_map(|(name, value)| Some((value.as_u64()?, name)));
        let counts = counts.filter(|(count, _)| *count <= nodes.len() as u64);
        let message = format!("{} nodes are past the limit of 1,000 nodes; use fewer", nodes.len());
        return Err(Invalid::new(counts.max().map_or("", |(_, name)| name), message));
    }
    Ok(Configured {
        entry: entry.clone(),
        params: values_of(&model),
        samples: Vec::new(),
        nodes,
        duration: model.duration(),
        settle: model.settle(),
        criteria: Arc::new(entry.about.criteria.clone()),
        build: Arc::new(move |cluster| Rc::new(model.clone()).build(cluster)),
    })
}

/// A model with its parameters, ready to run under any plan.
#[derive(Clone)]
pub(crate) struct Configured {
    pub entry: Arc<Entry>,
    /// Every parameter that has a value, defaults included, in its canonical form. Those among
    /// the `samples` only refer to their values.
    pub params: Map<String, Value>,
    pub samples: Samples,
    pub nodes: Vec<String>,
    /// The default `duration`, and the time that it needs to recover.
    pub duration: Time,
    pub settle: Time,
    pub criteria: Arc<Criteria>,
    build: Arc<dyn Fn(&mut Cluster) + Send + Sync>,
}

/// `client` of `client-3`.
pub(crate) fn group_of(node: &str) -> &str {
    node.rsplit_once('-').map_or(node, |(group, _)| group)
}

impl Configured {
    /// The `params`, with every sample written out.
    pub fn written_params(&self) -> Map<String, Value> {
        let mut params = self.params.clone();
        params.extend(self.samples.iter().map(|(name, dist)| (name.clone(), json!(dist))));
        params
    }

    /// Runs one seed.
    pub fn run(&self, plan: &Arc<Plan>, seed: u64, observer: Observer) -> Result<Outcome, Abort> {
        self.run_housed(plan, seed, observer, Housing::Shared)
    }

    /// The same, with a program in these processes.
    pub fn run_housed(
        &self,
        plan: &Arc<Plan>,
        seed: u64,
        observer: Observer,
        housing: Housing,
    ) -> Result<Outcome, Abort> {
        let build = |cluster: &mut Cluster| {
            cluster.wire = self.entry.supplier.as_ref().map(|supplier| supplier.wire(housing));
            (self.build)(cluster);
        };
        let mut outcome = kernel::run(build, &self.criteria, plan, seed, observer)?;
        outcome.trace.iter_mut().for_each(|trace| trace.reword(&self.entry.about.own_words));
        Ok(outcome)
    }
}

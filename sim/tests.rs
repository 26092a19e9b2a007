//! What holds for each variant of every built-in scenario, seen from inside.

use crate::{
    kernel::{Outcome, trace::What},
    models::registry,
    scenario::{Options, Scenario, Variant, builtins},
};

fn variants() -> Vec<(String, Variant)> {
    let registry = registry();
    let of_one = |builtin: crate::scenario::Builtin| {
        let scenario = Scenario::parse(&registry, builtin.name, builtin.text, &Options::default());
        let variants = scenario.unwrap_or_else(|problem| panic!("{problem}")).variants;
        variants
            .into_iter()
            .map(move |variant| (format!("{} {}", builtin.name, variant.name), variant))
    };
    builtins().into_iter().flat_map(of_one).collect()
}

#[test]
fn neither_a_trace_nor_the_order_of_seeds_changes_a_run() {
    for (name, variant) in variants() {
        let run = |seed, traced| {
            let outcome = Outcome { trace: None, ..variant.run(seed, traced).unwrap() };
            // Reports for pictures must not count against the limit on steps either.
            format!("{outcome:?}")
        };
        let forwards = [0, 1, 2].map(|seed| run(seed, false));
        for seed in [2, 1, 0] {
            assert_eq!(run(seed, true), forwards[seed as usize], "{name}");
        }
    }
}

/// A fault can name only what is declared.
#[test]
fn models_declare_every_event_and_message_that_they_use() {
    let mut undeclared = std::collections::BTreeSet::new();
    for (_, variant) in variants() {
        let (model, about) = (variant.model.entry.name, &variant.model.entry.about);
        let trace = variant.run(0, true).unwrap().trace.unwrap();
        let events = trace.records.iter().filter_map(|record| match record.what {
            What::Event { name, .. } => Some((name, &about.events)),
            _ => None,
        });
        let messages = trace.messages.iter().map(|message| (message.kind, &about.messages));
        for (name, declared) in events.chain(messages) {
            let is_kernels = name.starts_with("node.") || name == "task.cancelled";
            if !is_kernels && declared.iter().all(|term| term.name != name) {
                undeclared.insert((model, name));
            }
        }
    }
    assert!(undeclared.is_empty(), "{undeclared:?}");
}

#[test]
fn suggested_commands_start_with_the_name_of_the_program() {
    let registry = registry();
    let parse = |registry, text| Scenario::parse(registry, "a.toml", text, &Options::default());
    let plain = "model = 'redlock'";
    assert_eq!(parse(&registry, plain).ok().unwrap().command("run"), "splitbrain run a.toml");
    let mine = registry.clone().named("mine");
    assert_eq!(parse(&mine, plain).ok().unwrap().command("run"), "mine run a.toml");
    let problem = parse(&mine, "model = 'redlock'\nparams.zzzzzz = 1").err().unwrap().to_string();
    assert!(problem.contains("`mine describe redlock`"), "{problem}");
}

//! Where two runs of one seed part, and why that usually is.

use super::sentence;
use crate::{
    explore::Divergence,
    kernel::trace::{Trace, What},
    render::tables::inert,
    scenario::Variant,
};

fn lines(trace: &Trace) -> impl Iterator<Item = String> {
    let told = trace
        .records
        .iter()
        .filter(|it| !matches!(it.what, What::State { .. } | What::Value { .. }));
    told.map(|record| {
        let (node, text) = sentence(trace, record);
        let subject = node.map_or("a fault", |node| &trace.nodes[node]);
        inert(&format!("{:.6}s {subject} {text}", record.time.as_secs()))
    })
}

pub(crate) fn divergence(scenario: &str, variant: &Variant, found: &Divergence) -> String {
    let [one, other] = found.runs.each_ref().map(|run| {
        let ending = ["the run ends".to_owned()];
        Vec::from_iter(run.trace.iter().flat_map(lines).chain(ending))
    });
    let parting = one.iter().zip(&other).find(|(one, other)| one != other);
    let [first, second] = match found.is_apart {
        true => ["with one process for all nodes", "with a process for each node"],
        false => ["the first time", "the second time"],
    };
    let place = parting.map_or(String::new(), |(one, other)| {
        format!("\nThe two runs part here:\n  {first}:\n    {one}\n  {second}:\n    {other}")
    });
    let causes = match (variant.model.entry.about.is_programmed, found.is_apart) {
        (true, true) => {
            "state that nodes share or that outlives a crash (a global, or a field of the class), \
             and hash order (a loop over a set: sort it)"
        }
        (true, false) => {
            "the real clock (use the node's), own randomness (use the node's), hash order, and \
             state that outlives a run (a global, or a field of the class)"
        }
        (false, _) => {
            "the real clock, own randomness, the order of a HashMap, and state that nodes or runs \
             share (a static); take time and chance only from `Node`"
        }
    };
    format!(
        "seed {} of {scenario}, variant {}, does not repeat{place}\nThe usual causes are {causes}.",
        found.runs[0].seed, variant.name
    )
}

#[cfg(test)]
mod tests {
    use crate::{
        explore::divergence,
        prelude::*,
        scenario::{Options, Scenario},
    };
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    events! {
        /// A node has a number.
        "counted" struct Counted { count: u64 } => ("counts {count}");
    }
    parameters! { struct Counter { leaks: bool } }

    impl Model for Counter {
        const NAME: &'static str = "counter";

        fn declare(_: &mut About) {}

        fn build(self: std::rc::Rc<Self>, cluster: &mut Cluster) {
            static COUNT: AtomicU64 = AtomicU64::new(0);
            let node = cluster.node("a");
            cluster.run(node, "main", async move |node| {
                node.emit(Counted { count: 7 }).await;
                node.emit(Counted { count: COUNT.fetch_add(self.leaks.into(), Relaxed) }).await;
            });
        }
    }

    #[test]
    fn a_model_with_a_static_is_caught_where_it_reads_that() {
        let text = "model = 'counter'\nvariant = { sound = {}, leaky.params.leaks = true }";
        let registry = Registry::default().with::<Counter>();
        let scenario = Scenario::parse(&registry, "it", text, &Options::default()).unwrap();
        let [sound, leaky] = &scenario.variants[..] else { panic!() };
        assert!(leaky.model.entry.may_not_repeat() && divergence(sound, 0).is_none());
        let told = super::divergence("it", leaky, &divergence(leaky, 0).unwrap());
        assert!(told.contains("a counts 0\n") && told.contains("a counts 2\n"), "{told}");
    }
}

//! A guide records, overrides and biases every random choice.

use super::*;
use crate::kernel::choices::{Choice, Guide, Law, Site};
use std::{cell::RefCell, collections::BTreeMap};

impl<F: FnMut(Choice, u64) -> u64> Guide for F {
    fn answer(&mut self, choice: Choice, drawn: u64) -> u64 {
        self(choice, drawn)
    }
}

/// Twenty messages at random times over a lossy link, and a pause of a random node.
fn guided(seed: u64, guide: impl FnMut(Choice, u64) -> u64 + 'static) -> Outcome {
    let range = |text: &str| text.parse::<Dist>().unwrap();
    let mut plan = plan([Fault {
        trigger: Trigger::At(range("0ms..100ms")),
        nodes: Target::All,
        pick: Some(1),
        length: Some(range("10ms..50ms")),
        ..fault(Effect::Pause { task: None }, A, 0, None)
    }]);
    (plan.network.latency, plan.network.loss) = (range("1ms..20ms"), 0.3);
    let build = |cluster: &mut Cluster| {
        let [a, b] = ["a", "b"].map(|name| cluster.node(name));
        cluster.run(b, "main", listen);
        cluster.run(a, "main", async move |node| {
            for number in 0..20 {
                node.sleep(node.draw("think", &range("0ms..10ms"))).await;
                node.send(b, Ping(number));
            }
        });
    };
    let observer = Observer { guide: Some(Box::new(guide)), ..Observer::tracing(true) };
    run(build, &Arc::default(), &Arc::new(plan), seed, observer).unwrap()
}

#[test]
fn the_recorded_choices_of_one_seed_turn_any_other_into_it() {
    let name = |choice: Choice| (choice.site, choice.purpose, choice.index);
    let record = Rc::new(RefCell::new(BTreeMap::new()));
    let written = record.clone();
    let original = guided(1, move |choice, drawn| {
        written.borrow_mut().insert(name(choice), drawn);
        drawn
    });
    let record = record.take();
    assert!(record.keys().any(|(site, ..)| matches!(site, Site::Fault { .. })));
    assert_ne!(notes_of(&guided(2, |_, drawn| drawn)), notes_of(&original));
    assert_eq!(notes_of(&guided(2, move |choice, _| record[&name(choice)])), notes_of(&original));
}

#[test]
fn a_bias_changes_its_own_choices_and_no_others() {
    let run = |is_biased: bool| {
        let latencies = Rc::new(RefCell::new(Vec::new()));
        let written = latencies.clone();
        let outcome = guided(1, move |choice, drawn| {
            written.borrow_mut().extend((choice.purpose == "latency").then_some(drawn));
            if is_biased && choice.law == Law::Chance(0.3) { u64::MAX } else { drawn }
        });
        (notes_of(&outcome).len(), latencies.take())
    };
    let [(natural, natural_latencies), (lossless, latencies)] = [false, true].map(run);
    assert!(natural < 20);
    assert_eq!((lossless, latencies.len()), (20, 20));
    assert_eq!(latencies, natural_latencies);
}

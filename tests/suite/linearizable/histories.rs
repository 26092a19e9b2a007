//! `checks::History` on random histories of a register with compare-and-set.

use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};
use splitbrain::checks::{History, Specification, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Register(u32);

#[derive(Clone, Copy, Debug)]
enum Request {
    Read,
    Write(u32),
    Swap { from: u32, to: u32 },
}

impl Specification for Register {
    type Operation = Request;
    type Answer = u32;

    fn apply(&mut self, request: &Request) -> u32 {
        match *request {
            Request::Read => self.0,
            Request::Write(value) => {
                self.0 = value;
                0
            }
            Request::Swap { from, to } => {
                let matches = self.0 == from;
                self.0 = if matches { to } else { self.0 };
                u32::from(matches)
            }
        }
    }

    fn is_read(request: &Request) -> bool {
        matches!(request, Request::Read)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Told(u32),
    Refused,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
struct Operation {
    request: Request,
    began: usize,
    ended: usize,
    outcome: Outcome,
}

/// What `clients` see of a true register, in the order in which their operations end. One in
/// `mishaps` is refused, and as many end unknown.
fn simulate(random: &mut ChaCha8Rng, clients: u32, count: usize, mishaps: u32) -> Vec<Operation> {
    let mut below = |bound: u32| random.next_u32() % bound;
    let (mut register, mut ended, mut begun) = (Register(0), Vec::new(), 0);
    let mut open: Vec<Option<Operation>> = vec![None; clients as usize];
    for now in 0.. {
        let slot = &mut open[below(clients) as usize];
        match slot {
            _ if ended.len() == count => break,
            None if begun == count => {}
            None => {
                let swap = Request::Swap { from: below(3), to: below(3) };
                let request = [Request::Read, Request::Write(below(3)), swap][below(3) as usize];
                *slot =
                    Some(Operation { request, began: now, ended: 0, outcome: Outcome::Unknown });
                begun += 1;
            }
            Some(operation) if operation.outcome == Outcome::Unknown => {
                operation.outcome = match below(mishaps) {
                    0 => Outcome::Refused,
                    _ => Outcome::Told(register.apply(&operation.request)),
                };
            }
            Some(operation) => {
                let outcome =
                    if below(mishaps) == 0 { Outcome::Unknown } else { operation.outcome };
                ended.push(Operation { ended: now, outcome, ..*operation });
                *slot = None;
            }
        }
    }
    ended
}

/// A violation is labelled with its place in `operations`.
fn judge(mut history: History<Register, usize>, operations: &[Operation]) -> Verdict<usize> {
    let moments =
        operations.iter().enumerate().flat_map(|(at, it)| [(it.began, at), (it.ended, at)]);
    let mut moments: Vec<_> = moments.collect();
    moments.sort_unstable();
    let mut open = std::collections::BTreeMap::new();
    for (_, at) in moments {
        match (open.remove(&at), operations[at].outcome) {
            (None, _) => _ = open.insert(at, history.invoke(operations[at].request)),
            (Some(pending), Outcome::Told(answer)) => history.answer(pending, answer, at),
            (Some(pending), Outcome::Refused) => history.refuse(pending),
            (Some(pending), Outcome::Unknown) => history.abandon(pending),
        }
    }
    history.verdict().clone()
}

/// The definition: tries every order, until all that were answered by `deadline` have a place.
fn has_order(register: Register, left: &[Operation], deadline: usize) -> bool {
    let answered = left.iter().filter(|it| matches!(it.outcome, Outcome::Told(_)));
    let Some(first_end) = answered.map(|it| it.ended).filter(|&end| end <= deadline).min() else {
        return true;
    };
    left.iter().enumerate().filter(|(_, it)| it.began < first_end).any(|(at, operation)| {
        let mut register = register;
        let told = Outcome::Told(register.apply(&operation.request));
        [told, Outcome::Unknown].contains(&operation.outcome)
            && has_order(register, &[&left[..at], &left[at + 1..]].concat(), deadline)
    })
}

#[test]
fn it_agrees_with_trying_every_order_and_any_bound_leaves_it_right_or_inconclusive() {
    let (mut violated, mut inconclusive) = (0, 0);
    for seed in 0..20_000 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut operations = simulate(&mut random, 1 + seed as u32 % 5, 8, 6);
        for _ in 0..seed % 3 {
            let at = random.next_u32() as usize % operations.len();
            operations[at].outcome = Outcome::Told(random.next_u32() % 2);
        }
        let unexplained =
            operations.iter().position(|it| !has_order(Register(0), &operations, it.ended));
        let expected = unexplained.map_or(Verdict::Linearizable, Verdict::Violated);
        assert_eq!(judge(History::new(Register(0)), &operations), expected, "{operations:#?}");

        let hurried = judge(History::new(Register(0)).with_bound(seed as usize % 61), &operations);
        assert!([&expected, &Verdict::Inconclusive].contains(&&hurried), "{operations:#?}");
        violated += usize::from(unexplained.is_some());
        inconclusive += usize::from(hurried == Verdict::Inconclusive);
    }
    assert!((4000..16_000).contains(&violated), "{violated} were violated");
    assert!((2000..18_000).contains(&inconclusive), "{inconclusive} were inconclusive");
}

#[test]
fn forgetting_the_start_of_a_long_history_changes_no_verdict() {
    for seed in 0..10 {
        let mut operations = simulate(&mut ChaCha8Rng::seed_from_u64(seed), 4, 4000, 2000);
        assert_eq!(judge(History::new(Register(0)), &operations), Verdict::Linearizable, "{seed}");

        let (last, began) = (operations.len(), operations.last().unwrap().ended + 1);
        let (request, outcome) = (Request::Read, Outcome::Told(9));
        operations.push(Operation { request, began, ended: began + 1, outcome });
        // Each write that ends unknown doubles the orders to rule out.
        let patient = History::new(Register(0)).with_bound(20_000_000);
        assert_eq!(judge(patient, &operations), Verdict::Violated(last), "{seed}");
    }
}

#[test]
fn a_choice_is_remembered_for_longer_than_the_answers_around_it() {
    // Either of two overlapping writes may be the later, and failed swaps do not tell which.
    for (read, expected) in
        [(1, Verdict::Linearizable), (2, Verdict::Linearizable), (0, Verdict::Violated("read"))]
    {
        let mut history = History::new(Register(0));
        let writes = [1, 2].map(|value| history.invoke(Request::Write(value)));
        writes.into_iter().for_each(|write| history.answer(write, 0, "write"));
        for _ in 0..3000 {
            let swap = history.invoke(Request::Swap { from: 7, to: 8 });
            history.answer(swap, 0, "swap");
        }
        let pending = history.invoke(Request::Read);
        history.answer(pending, read, "read");
        assert_eq!(*history.verdict(), expected);
    }
}

//! What checkers are shown beside events, and the backlog that they report.

use super::*;
use std::cell::RefCell;

enum Work {
    Owed,
    Done,
}

/// Keeps what it finds on A's disk.
struct Clerk(Rc<RefCell<Vec<u64>>>);

impl Checker for Clerk {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        match seen.get() {
            Some(Work::Owed) => judge.work_owed(),
            Some(Work::Done) => judge.work_done(),
            None => {}
        }
    }

    fn inspect(&mut self, disks: &Disks) {
        self.0.replace(disks.records(A, "done"));
    }
}

/// A owes `owed` jobs when the duration is over, does `done` of them 300 ms apart, and idles on.
/// Gives the outcome, and how many jobs its disk records.
fn work(plan: &Plan, owed: u64, done: u64) -> (Outcome, usize) {
    let found = Rc::<RefCell<_>>::default();
    let build = |cluster: &mut Cluster| {
        let a = cluster.node("a");
        cluster.check(Clerk(found.clone()));
        cluster.run(a, "main", async move |node| {
            node.sleep(node.duration()).await;
            (0..owed).for_each(|_| node.witness(Work::Owed));
            for job in 0.. {
                node.sleep(ms(300)).await;
                if job < done {
                    node.append("done", job);
                    node.witness(Work::Done);
                }
            }
        });
    };
    let outcome = run(build, &Arc::default(), &Arc::new(plan.clone()), 0, Observer::default());
    (outcome.unwrap(), found.take().len())
}

#[test]
fn a_run_goes_on_while_its_backlog_drains_and_no_longer() {
    let ending = |plan: &Plan, owed, done| {
        let (outcome, found) = work(plan, owed, done);
        (outcome.end.as_millis(), found)
    };
    let auto = plan([]);
    assert_eq!(ending(&auto, 30, 30).1, 30);
    assert_eq!(ending(&auto, 3, 3), (11_000, 3));
    assert_eq!(ending(&auto, 30, 1), (11_000, 1));
    // The sixth is done at 11.8 s, and a second passes with no seventh.
    assert_eq!(ending(&auto, 30, 6), (12_800, 6));
    assert_eq!(ending(&Plan { settle: Settle::Exactly(ms(1_000)), ..auto }, 30, 30), (11_000, 3));
}

#[test]
fn work_that_goes_round_in_circles_does_not_keep_a_run_going_for_ever() {
    let build = |cluster: &mut Cluster| {
        let a = cluster.node("a");
        cluster.check(Clerk(Rc::default()));
        cluster.run(a, "main", async move |node| {
            loop {
                node.witness(Work::Owed);
                node.sleep(ms(300)).await;
                node.witness(Work::Done);
            }
        });
    };
    let outcome = run(build, &Arc::default(), &Arc::new(plan([])), 0, Observer::default());
    assert!((12_000..50_000).contains(&outcome.unwrap().end.as_millis()));
}

#[test]
fn facts_stay_out_of_the_digest() {
    assert_eq!(work(&plan([]), 3, 3).0.digest, work(&plan([]), 0, 0).0.digest);
}

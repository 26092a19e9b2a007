//! What nodes show: it follows their disks through faults, and changes no run.

use super::*;

/// Each change to what `a` shows, and each of its remarks.
fn shown(plan: &Plan, a: impl AsyncFn(Node) + 'static) -> Vec<String> {
    let trace = try_pair(plan, 0, a, idle).unwrap().trace.unwrap();
    let words = trace.records.iter().filter_map(|record| match &record.what {
        What::State { name, value, .. } => Some(format!("{name} = {value}")),
        What::Event { is_remark: true, text, .. } => Some(text.clone()),
        _ => None,
    });
    words.collect()
}

/// Syncs one version, writes a second, and has a queue in memory.
async fn write_twice(node: Node) {
    for version in [1, 2] {
        node.save("file", version);
        node.sketch("file", || Sketch::text(version).on_disk());
        if version == 1 {
            node.sync().await;
        }
    }
    node.sketch("outbox", || Sketch::queue(["letter"]));
    node.sleep(ms(9_000)).await;
}

fn after(effect: Effect) -> Vec<String> {
    shown(&plan([fault(effect, A, 1_000, None)]), write_twice).split_off(3)
}

#[test]
fn a_crash_takes_memory_and_leaves_the_disk() {
    assert_eq!(after(Effect::Crash), ["loses its outbox (letter)"]);
}

#[test]
fn a_power_loss_brings_back_what_was_synced() {
    let lost = "loses its unsynced file (2) and its outbox (letter)";
    assert_eq!(after(Effect::PowerLoss), ["file = 1", lost]);
}

#[test]
fn a_lost_disk_takes_everything() {
    assert_eq!(
        after(Effect::DiskLoss).last().unwrap(),
        "loses its file (2) and its outbox (letter)"
    );
}

#[test]
fn a_remark_sets_off_no_fault_and_is_outside_the_digest() {
    let plan = plan([on_mark(fault(Effect::Crash, A, 0, None), None)]);
    let run = |is_said: bool| {
        let a = async move |node: Node| {
            if is_said {
                node.remark(Mark {});
                node.detail("in short");
            }
            note(node, "done").await;
            note(node, "again").await;
        };
        try_pair(&plan, 0, a, idle).unwrap()
    };
    let (plain, said) = (run(false), run(true));
    assert_eq!(plain.digest, said.digest);
    assert_eq!(notes_of(&said), [(0, "done (in short)".into()), (0, "again".into())]);
}

//! Chubby's sessions, lock-delay and sequencers, as its paper describes them.

use crate::support::{mean, rate, run_text, run_variant, with_file};
use serde_json::Value;

fn sequencer(variant: &str, settings: &[&str]) -> Value {
    let settings = settings.iter().flat_map(|setting| ["--set", setting]);
    let args: Vec<_> = ["--seeds", "10"].into_iter().chain(settings).collect();
    run_variant("chubby-sequencer", variant, &args)
}

#[test]
fn lock_delay_saves_the_late_write_and_the_sequencer_refuses_it() {
    let (delayed, checked) = (sequencer("lock-delay", &[]), sequencer("sequencer", &[]));
    assert_eq!((mean(&delayed, "writes"), rate(&delayed, "no-lost-update")), (2.0, 0.0));
    assert!(mean(&delayed, "longest_wait") - mean(&checked, "longest_wait") > 26.0);
    let late = sequencer("sequencer", &["fault.slow.by=65s"]);
    assert_eq!((mean(&late, "writes"), rate(&late, "no-lost-update")), (1.0, 0.0));
}

#[test]
fn lock_delay_does_not_follow_a_release() {
    let results =
        sequencer("lock-delay", &["fault.slow.enabled=false", "fault.crash.enabled=false"]);
    assert_eq!(mean(&results, "writes"), 2.0);
    assert!(mean(&results, "longest_wait") < 6.0);
}

#[test]
fn a_failover_inside_the_grace_period_keeps_the_session() {
    let results = sequencer("failover", &[]);
    assert!(mean(&results, "jeopardies") >= 1.0 && mean(&results, "elections") >= 2.0);
    assert_eq!((mean(&results, "sessions_lost"), mean(&results, "writes")), (0.0, 2.0));
    assert!(mean(&sequencer("failover", &["params.grace=0s"]), "sessions_lost") >= 1.0);
}

#[test]
fn a_session_outlives_an_outage_of_up_to_its_lease_and_grace() {
    for (outage, lost) in [("30s", 0.0), ("60s", 1.0)] {
        let text = format!(
            "model = 'chubby-lock'\nduration = '20s'\nsettle = '80s'\n\
             params = {{ clients = 1, rounds = 1 }}\n\
             [fault.outage]\nkind = 'crash'\nnode = 'chubby-*'\nat = '15s'\nfor = '{outage}'"
        );
        assert_eq!(mean(&run_text(&text, &["--seeds", "10"]), "sessions_lost"), lost, "{outage}");
    }
}

#[test]
fn readers_share_and_a_writer_excludes_them() {
    let text = "model = 'chubby-lock'\nduration = '10s'\n\
                params = { clients = 4, rounds = 1, think = '5s', work = '5s' }";
    let readers = run_text(text, &["--seeds", "10", "--set", "params.readers=4"]);
    assert_eq!((mean(&readers, "acquisitions"), mean(&readers, "refusals")), (4.0, 0.0));
    let mixed = run_text(text, &["--seeds", "10", "--set", "params.readers=2"]);
    assert_eq!((mean(&mixed, "acquisitions"), rate(&mixed, "mutual-exclusion")), (4.0, 0.0));
}

#[test]
fn fenced_work_gets_done_under_mixed_faults() {
    let results = run_variant("chubby-mixed-faults", "fencing", &["--seeds", "40"]);
    assert_eq!((rate(&results, "no-lost-update"), rate(&results, "progress")), (0.0, 0.0));
    assert!(mean(&results, "writes") > 5.0 && mean(&results, "fenced") > 0.1);
}

#[test]
fn a_lock_delay_past_a_minute_is_refused() {
    with_file("check", "model = 'chubby-lock'\nparams.lock_delay = '61s'", &[])
        .refused(&["lock_delay", "a minute"]);
}

//! One Redlock workload on other engines, as baselines for the cost of a message.

mod bare_loop;
mod lean_madsim;
mod stock_madsim;
mod stock_turmoil;
mod workload;

/// Runs the seeds on one thread, and gives the number of messages sent.
pub fn run(engine: &str, seeds: u64) -> u64 {
    let run = match engine {
        "stock-madsim" => stock_madsim::run,
        "turmoil" => stock_turmoil::run,
        "lean-madsim" => lean_madsim::run,
        "bare-loop" => bare_loop::run,
        _ => panic!("there is no engine `{engine}`"),
    };
    let messages = (0..seeds).map(run).sum();
    assert_eq!(messages, seeds * workload::MESSAGES);
    messages
}

//! Runs scenarios in WebAssembly, where a panic is a trap. `.ci/hosts.sh` builds and starts it.

fn main() {
    let registry = splitbrain::models::registry();
    splitbrain::check_scenario(&registry, include_str!("../../scenarios/locks/gc-pause.toml"));
    splitbrain::check_model(
        &registry,
        include_str!("../../scenarios/elections/raft-mixed-faults.toml"),
    );
}

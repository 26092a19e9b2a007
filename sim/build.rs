//! Rebuilds the crate when a scenario is added, as the binary embeds them all.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
    println!("cargo::rerun-if-changed=exercises");
}

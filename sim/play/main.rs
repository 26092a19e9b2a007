//! The engine of `playground.html`, with the built-in models. `build.sh` makes it.

splitbrain::__engine!(splitbrain::models::registry());

fn main() {}

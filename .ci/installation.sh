#!/usr/bin/env bash
# Installs splitbrain in each way that the README gives, and uses it outside the checkout.
# Usage: .ci/installation.sh PATH/TO/splitbrain, a build on madsim to compare with.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Sharing the folder of builds spares compiling the dependencies again for each way.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}/installation
# What is checked here is that it installs. Optimising would add many minutes.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16

runs_and_draws() {
    (cd "$1" && bin/splitbrain run gc-pause --seeds 50 --out out --png && test -s out/index.html)
    find "$1/out" -name '*.png' -size +5k | grep -q timeline
}

echo "-- from the unpacked package"
cargo package --locked --no-verify --allow-dirty
tar -xzf "$CARGO_TARGET_DIR"/package/splitbrain-*.crate -C "$work"
mv "$work"/splitbrain-* "$work/splitbrain"
cd "$work"
cargo install --locked --path splitbrain --root packaged
runs_and_draws packaged

echo "-- from a git URL, with the README's command"
command=$(grep -m1 '^cargo install ' "$checkout/README.md")
git init -q repository
git -C "$checkout" archive HEAD | tar -x -C repository
git -C repository add -A
git -C repository -c user.name=ci -c user.email=ci@localhost commit -qm 'A copy to install from'
CARGO_INSTALL_ROOT=$work/cloned bash -c "${command/URL/file://$work/repository}"
runs_and_draws cloned

echo "-- an exercise, in an empty folder and with no compiler"
mkdir homework
(
    cd homework
    export PATH=$work/cloned/bin:$(dirname "$(command -v python3)"):/usr/bin:/bin
    splitbrain new exercise-ids --language python
    try=(exercise-ids.toml --variant calm --program 'python3 exercise_ids.py')
    if splitbrain run "${try[@]}" --out out; then exit 1; fi
    grep -q '✗ unique-ids' out/timeline.svg
    sed -i 's/id=self.count/id=f"{self.name}-{self.count}"/' exercise_ids.py
    splitbrain run "${try[@]}"
)

echo "-- that was the plain host, and every built-in variant has the same digest on madsim"
grep -q madsim-0 "$1"
if grep -q madsim-0 cloned/bin/splitbrain; then exit 1; fi
same=(run "$checkout/scenarios" --seeds 5 --format json)
"$1" "${same[@]}" > on-madsim.json || [ $? = 1 ]
cloned/bin/splitbrain "${same[@]}" > plain.json || [ $? = 1 ]
[ "$(grep -c '"digest"' plain.json)" -gt 400 ]
cmp on-madsim.json plain.json

# Makes a crate of one example, with no flag and no configuration, and enters it.
outside() {
    echo "-- $1.rs, in a crate of its own"
    mkdir -p "$work/$1/src"
    cd "$work/$1"
    cp "$checkout/book/examples/outside.toml" Cargo.toml
    cp "$checkout/book/examples/$1.rs" src/main.rs
    cp "$checkout/book/examples/$1.toml" src/
    cp "$checkout/Cargo.lock" .
    cargo test | grep 'test result: ok. 1 passed'
}
export CARGO_PROFILE_DEV_DEBUG=false

outside journal
cargo run -q -- run src/journal.toml --out out | grep 'See why: journal replay '
find out -name '*.svg' | grep -q timeline
cargo run -q -- shrink src/journal.toml --seed 0 --out small.toml
cargo run -q -- replay small.toml | grep 'was acknowledged, and is gone'
cargo run -q -- sweep src/journal.toml --seeds 20 --out sweep

outside own_lock
cargo run -q -- run src/own_lock.toml --out out | grep 'See why: own-lock replay '

#!/usr/bin/env bash
# Installs splitbrain in each way that the README gives, and uses it outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Sharing the folder of builds spares compiling the dependencies again for each way.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}/installation
# What is checked here is that it installs. Optimising would add many minutes.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off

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
command=$(grep -m1 '^RUSTFLAGS=.* cargo install ' "$checkout/README.md")
git init -q repository
git -C "$checkout" archive HEAD | tar -x -C repository
git -C repository add -A
git -C repository -c user.name=ci -c user.email=ci@localhost commit -qm 'A copy to install from'
CARGO_INSTALL_ROOT=$work/cloned bash -c "${command/URL/file://$work/repository}"
runs_and_draws cloned

echo "-- the tutorial's model, in a crate of its own"
mkdir -p journal/src journal/.cargo
cp "$checkout/book/examples/outside.toml" journal/Cargo.toml
cp "$checkout/book/examples/journal.rs" journal/src/main.rs
cp "$checkout/book/examples/journal.toml" journal/src/
cp "$checkout/.cargo/config.toml" journal/.cargo/
cp "$checkout/Cargo.lock" journal/
(
    cd journal
    export CARGO_PROFILE_DEV_DEBUG=false
    cargo test | grep 'test result: ok. 1 passed'
    cargo run -q -- run src/journal.toml --out out | grep 'See why: journal replay '
    find out -name '*.svg' | grep -q timeline
    cargo run -q -- shrink src/journal.toml --seed 0 --out small.toml
    cargo run -q -- replay small.toml | grep 'was acknowledged, and is gone'
    cargo run -q -- sweep src/journal.toml --seeds 20 --out sweep
)

echo "-- without the madsim flag"
cd "$work/splitbrain"
if RUSTFLAGS='' cargo check --locked 2> "$work/refusal.txt"; then
    echo "it built without the flag" >&2
    exit 1
fi
grep -F 'RUSTFLAGS="--cfg madsim" cargo install' "$work/refusal.txt"
grep 'due to 1 previous error' "$work/refusal.txt"

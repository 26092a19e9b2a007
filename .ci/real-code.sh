#!/usr/bin/env bash
# Runs TiKV's raft crate under splitbrain, from a crate outside the checkout.
# Usage: .ci/real-code.sh, with Debian's protobuf-compiler installed.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The folder and the profile are those of installation.sh, so that the two share dependencies.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}/installation")
export CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false

ln -s "$checkout" "$work/splitbrain"
mkdir -p "$work/raft_rs/src"
cd "$work/raft_rs"
cp "$checkout"/{Cargo.lock,.rustfmt.toml,.clippy.toml} .
cp "$checkout/book/examples/raft_rs.cargo.toml" Cargo.toml
cp "$checkout/book/examples/raft_rs.rs" src/main.rs
cp "$checkout/book/examples/raft_rs.toml" src/

echo "-- lints and tests"
cargo fmt --check
cargo clippy --all-targets -- -D warnings
cargo test | grep 'test result: ok. 2 passed'

echo "-- two processes give the same results"
cargo run -q -- run src/raft_rs.toml --format json > first.json
cargo run -q -- run src/raft_rs.toml --format json > second.json
[ "$(grep -c '"digest"' first.json)" -ge 2 ]
cmp first.json second.json

echo "-- a seed that the wrong adapter fails is shrunk, and replays"
seed=$(python3 -c '
import json, sys
variants = {it["name"]: it for it in json.load(sys.stdin)["scenarios"][0]["variants"]}
print(variants["send-then-sync"]["invariants"]["linearizable"]["first_seed"])' < first.json)
cargo run -q -- shrink src/raft_rs.toml --variant send-then-sync --seed "$seed" \
    --invariant linearizable --out small.toml
cargo run -q -- replay small.toml | tee story.txt
grep -q 'loses its unsynced' story.txt
grep -q '✗ linearizable: ' story.txt

#!/usr/bin/env bash
# Writes the playground as one static file. It needs Rust's target wasm32-unknown-unknown.
# Usage: sim/play/build.sh [FILE], by default playground.html.
# SPLITBRAIN names a splitbrain of this checkout, if one is built already.
set -euo pipefail
file=${1:-playground.html}
[[ $file = /* ]] || file=$PWD/$file
cd "$(dirname "$0")/../.."

# A panic names its source file, and the file that is published must not name this machine's folders.
flags="['--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo']"
cargo build --locked --profile playground --target wasm32-unknown-unknown \
    --config "target.wasm32-unknown-unknown.rustflags=$flags" \
    --no-default-features --features engine --bin splitbrain-engine
engine=${CARGO_TARGET_DIR:-target}/wasm32-unknown-unknown/playground/splitbrain-engine.wasm
if [ -n "${SPLITBRAIN:-}" ]; then program=("$SPLITBRAIN"); else program=(cargo run --locked --); fi
"${program[@]}" play --engine "$engine" --out "$file"

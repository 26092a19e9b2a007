#!/usr/bin/env bash
# Times the README's two commands from an empty folder of builds, at each revision in turn.
# Downloads are not timed. For example: tests/bench/cold.sh 7c5418a HEAD
set -euo pipefail
cd "$(dirname "$0")/../.."
checkout=$PWD
unset CARGO_TARGET_DIR RUSTFLAGS CARGO_INCREMENTAL
TIMEFORMAT='%0R s | %0U s |'

echo '| Revision | Command | Time | Processor time |'
echo '|---|---|--:|--:|'
for revision; do
    copy=$(mktemp -d)
    git -C "$checkout" archive "$revision" | tar -x -C "$copy"
    cd "$copy"
    cargo fetch --quiet
    for verb in test run; do
        command=$(grep -m1 "^cargo $verb" README.md | sed 's/ *#.*//')
        rm -rf target
        printf '| %s | `%s` | ' "$revision" "$command"
        { time bash -c "$command" > log 2>&1; } 2>&1 || { echo "It failed: see $copy/log"; exit 1; }
    done
    rm -rf "$copy"
done

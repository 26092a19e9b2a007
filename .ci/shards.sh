#!/usr/bin/env bash
# Spreads a run and a sweep over shards with GNU parallel, and checks that merging them gives the
# unsharded results byte for byte. Usage: .ci/shards.sh PATH/TO/splitbrain
set -euo pipefail

splitbrain=$(realpath "${1:?give the path of the splitbrain binary}")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# Seven shards do not divide the seeds evenly.
shards() {
    rm -f shard-*.json
    parallel --halt now,fail=1 "$(printf '%q ' "$splitbrain" "$@") --jobs 1 --format json --shard {}/7 > shard-{}.json" ::: {1..7}
    "$splitbrain" "$@" --format json > whole.json
    "$splitbrain" merge shard-*.json --format json | cmp - whole.json
    echo "7 shards equal the whole: $*"
}

shards run gc-pause --seeds 200
shards sweep gc-pause --seeds 20 --vary fault.gc.for=20s..40s:3

rm shard-4.json
status=0
"$splitbrain" merge shard-*.json 2> refusal.txt || status=$?
test "$status" = 2
grep 'shard 4/7 is missing' refusal.txt

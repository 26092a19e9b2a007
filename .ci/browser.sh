#!/usr/bin/env bash
# Lints and type-checks the pages' scripts, then tests the pages in Chromium and Firefox.
# SPLITBRAIN names the binary under test (default: target/release/splitbrain).
# PLAYGROUND names what sim/play/build.sh wrote (default: playground.html).
# CHROMIUM names the browser (default: chromium on the PATH).
set -euo pipefail

SPLITBRAIN=${SPLITBRAIN:-$(dirname "$0")/../target/release/splitbrain}
if ! found=$(command -v "$SPLITBRAIN"); then
  echo "There is no $SPLITBRAIN; run cargo build --release, or set SPLITBRAIN." >&2
  exit 2
fi
SPLITBRAIN=$(realpath "$found")
PLAYGROUND=$(realpath -e "${PLAYGROUND:-$(dirname "$0")/../playground.html}")
export SPLITBRAIN PLAYGROUND
cd "$(dirname "$0")/.."

CHROMIUM=$(command -v "${CHROMIUM:-chromium}")
export CHROMIUM

(cd tests/browser && npm ci --no-audit --no-fund)
tools=tests/browser/node_modules/.bin
"$tools/eslint" --config tests/browser/eslint.config.js --max-warnings 0 .
"$tools/tsc" --project tests/browser/tsconfig.json
"$tools/tsc" --project tests/browser/tsconfig.node.json
node --test --test-concurrency=1 tests/browser/*.test.js

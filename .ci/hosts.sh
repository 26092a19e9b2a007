#!/usr/bin/env bash
# The library without madsim: on the plain host, with few features, and in WebAssembly.
# Usage: .ci/hosts.sh PREFIX, where PREFIX has a Rust that can build for WebAssembly.
# It needs SPLITBRAIN, and the packages that .ci/browser.sh installs.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}/plain RUSTFLAGS=
export CARGO_PROFILE_TEST_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=false

cargo test --locked --no-default-features --lib kernel::
for features in '' cli engine; do
    cargo clippy --locked --no-default-features --features "$features" -- -D warnings
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp Cargo.lock "$work"
cat > "$work/Cargo.toml" << END
package = { name = "scenarios", edition = "2024" }
bin = [{ name = "scenarios", path = "$checkout/tests/wasm/main.rs" }]
dependencies.splitbrain = { path = "$checkout", default-features = false, features = ["models", "pages", "png"] }
dependencies.schemars = "1"
dependencies.serde = { version = "1", features = ["derive"] }
END
cd "$work"
PATH=$1/bin:$PATH cargo build --target wasm32-unknown-unknown
export ENGINE=$CARGO_TARGET_DIR/wasm32-unknown-unknown/debug/scenarios.wasm
node -e '
    const code = new WebAssembly.Module(require("fs").readFileSync(process.argv[1]));
    process.exit(new WebAssembly.Instance(code).exports.main(0, 0));
' "$ENGINE"
node --test "$checkout/tests/browser/panic.js"

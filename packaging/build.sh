#!/usr/bin/env bash
# Builds yopctl as dist/bin/yopctl-SYSTEM-ARCHITECTURE: for this machine, or for the Rust target that is given.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${1:-$(rustc --print host-tuple)}

case $target in
  x86_64-unknown-linux-gnu) platform=linux-amd64 ;;
  aarch64-unknown-linux-gnu) platform=linux-arm64 ;;
  x86_64-apple-darwin) platform=darwin-amd64 ;;
  aarch64-apple-darwin) platform=darwin-arm64 ;;
  *) echo "yop has no release for $target. Use x86_64 or aarch64, with unknown-linux-gnu or apple-darwin." >&2 && exit 2 ;;
esac

# The oldest macOS, as in the tags of the wheels. C code would otherwise be built for that of this machine.
export MACOSX_DEPLOYMENT_TARGET=11.0

arguments=(--release --locked --bin yopctl ${1:+--target "$1"})
# Only the last step differs from `cargo install`, so the tests of the release profile run the same compiled library.
[[ $platform != linux-* ]] || arguments+=(-- --codegen target-feature=+crt-static)
cargo rustc "${arguments[@]}"

mkdir -p dist/bin
cp "${CARGO_TARGET_DIR:-target}/${1:+$1/}release/yopctl" "dist/bin/yopctl-$platform"

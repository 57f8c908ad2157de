#!/usr/bin/env bash
# Installs what `make dist` made as a user would: outside the checkout, and with no Rust. tests/e2e does the base image.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tests/dist/common.sh
source tests/dist/common.sh
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Usage: TEXT COMMAND... The command's output, whatever its exit code, must have the text.
prints() {
  local output
  output=$("${@:2}" 2>&1) || true
  [[ $output == *"$1"* ]] || { echo "Expected '$1' from '${*:2}', but got: $output" >&2 && exit 1; }
}

# Usage: FOLDER. With the yopctl in FOLDER/bin.
from_init_to_ready() (
  "$1/bin/yopctl" init "$1/project" --group apps.example.com --kind Shop 2>/dev/null
  cd "$1/project"
  prints 'Ready=True' ../bin/yopctl dev --apply bundles/shop/examples/hello.yaml --once
)

echo '== A release for macOS is packed, with a script in place of its binary'
mkdir -p mac/dist
ln -s "$checkout"/{Cargo.toml,Cargo.lock,LICENSE,src,tests,benches,Makefile,packaging} mac/
cp -r "$dist/bin" mac/dist/
echo '#!/bin/sh' >mac/dist/bin/yopctl-darwin-arm64
make --silent --directory mac pack >/dev/null
echo '== The same binary gives the same files'
(cd "$dist" && cat "$work"/mac/dist/*linux*.sha256 | sha256sum --check --quiet)

forget_rust

echo '== The archive'
mkdir archive
tar --extract --strip-components 1 --directory archive --file "$release.tar.gz"
grep -q 'Apache License' archive/share/yop/LICENSE
grep -A 12 '^======== tokio ' archive/share/yop/THIRD-PARTY.txt | grep -q 'Permission is hereby granted'
from_init_to_ready archive

wheel=("$dist"/yopctl-*manylinux*"$(uname -m)".whl)
echo '== The wheel, with pipx'
PIPX_HOME=$work/pipx PIPX_BIN_DIR=$work/pipx/bin PIPX_MAN_DIR=$work/pipx/man \
  "$INSTALLERS/pipx" install --quiet --quiet "${wheel[0]}"
from_init_to_ready pipx

echo '== The wheel, with uv'
UV_TOOL_DIR=$work/uv/tools UV_TOOL_BIN_DIR=$work/uv/bin \
  "$INSTALLERS/uv" tool install --quiet --offline --no-cache --python "$INSTALLERS/python" "${wheel[0]}"
from_init_to_ready uv

echo '== In an empty root, the binary finds a name, whatever plug-ins nsswitch.conf asks for'
mkdir -p root/etc
cp archive/bin/yopctl root/
echo '127.0.0.1 cluster.test' >root/etc/hosts
openssl req -x509 -newkey ed25519 -noenc -subj /CN=test -keyout /dev/null -out root/ca.crt 2>/dev/null
echo 'hosts: absent [UNAVAIL=return] files' >root/etc/nsswitch.conf
echo '{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "https://cluster.test", certificate-authority: /ca.crt}}]}' >root/kubeconfig
# A new network namespace has no route, so this error shows that the name became an address.
prints 'Network is unreachable' env -i "$(command -v unshare)" --map-root-user --net --root root \
  /yopctl status pod --kubeconfig /kubeconfig

echo '== The workflow that init writes passes actionlint, and its steps install yopctl and pass'
(
  cd archive/project
  actionlint .github/workflows/check.yaml
  export RUNNER_TEMP=$work/runner GITHUB_PATH=$work/runner/path YOP_DOWNLOADS=file://$dist
  YOP_VERSION=$(sed -n 's/^  YOP_VERSION: "\(.*\)"/\1/p' .github/workflows/check.yaml)
  export YOP_VERSION
  mkdir "$RUNNER_TEMP"
  sed -n 's/^ \{10\}//p' .github/workflows/check.yaml | bash -e >/dev/null
  PATH=$(cat "$GITHUB_PATH"):$PATH prints '2 cases passed' bash -ec "$(sed -n 's/^ *- run: //p' .github/workflows/check.yaml)"
)

echo '== On a Mac, yopctl image finds the binary for Linux, in the archive and in the wheel'
mkdir mac/archive
tar --extract --strip-components 1 --directory mac/archive --file mac/dist/*darwin-arm64.tar.gz
"$INSTALLERS/uv" pip install --quiet --offline --no-cache --python "$INSTALLERS/python" --prefix mac/wheel \
  --python-platform aarch64-apple-darwin mac/dist/*macosx*.whl
binaries=()
for binary in "$dist"/bin/*; do binaries+=(--binary "$binary"); done
expected=$(archive/bin/yopctl image --base --tag base "${binaries[@]}" 2>/dev/null)
for prefix in mac/archive mac/wheel; do
  # It runs here, but would give another digest if it packed itself.
  { cat archive/bin/yopctl && echo for macOS; } >"$prefix/bin/yopctl"
  prints "$expected" "$prefix/bin/yopctl" image --base --tag base
done
echo 'The tests of dist/ passed.'

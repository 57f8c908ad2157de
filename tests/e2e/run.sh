#!/usr/bin/env bash
# Builds the real images, and runs the scenarios on $CLUSTER or else on a node of its own.
set -euo pipefail
cd "$(dirname "$0")/../.."
if [[ -n ${CLUSTER:-} && -z ${LOAD:-} ]]; then
  echo "With CLUSTER, set LOAD to a command that loads an image tarball into it, such as 'kind load image-archive'." >&2
  exit 2
elif [[ -z ${CLUSTER:-} && ($(id -u) != 0 || $(uname) != Linux) ]]; then
  echo "Run this as root on Linux, or pass CLUSTER=kubeconfig and LOAD=command." >&2
  exit 2
fi
for tool in micromamba busybox promtool docker-registry htpasswd buildah; do
  command -v "$tool" >/dev/null || { echo "This needs $tool; docs/development.md lists the packages." >&2 && exit 2; }
done

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/yop/e2e
export WORK TOOLS
# A cached folder counts only if it was made with the same arguments.
conda() {
  [[ $(cat "$1/complete" 2>/dev/null) != "$*" ]] || return 0
  rm -rf "$1"
  micromamba create -qy --override-channels -c conda-forge -p "$@"
  echo "$*" >"$1/complete"
}
conda "$TOOLS/node" kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 coredns \
  kubernetes-helm=3.18.5
conda "$TOOLS/postgres" --relocate-prefix /opt/postgres postgresql=17 valkey-server

# The tests that need the tools above.
cargo test --locked --release --test cluster --test cli -- --ignored --skip the_real_helm_operator --skip ansible_gives \
  --skip the_validators_of_olm

# This is what `cargo install` gives. The static binary of a release runs in the chart's scenario.
cargo install --locked --quiet --path . --root "$WORK" --target-dir "${CARGO_TARGET_DIR:-target}"
export PATH=$WORK/bin:$TOOLS/node/bin:$PATH
mkdir "$WORK/images"
yopctl image --tag yop:dev --output "$WORK/images/operator.tar"
size=$(wc -c <"$WORK/images/operator.tar")
((size <= 20000000)) || { echo "The image has $size bytes, which is over 20 MB." >&2 && exit 1; }
tests/e2e/workload-image.sh "$WORK/images/workload.tar"
tests/e2e/chart-project.sh

scenarios=(sh -c 'tests/e2e/scenario.sh && tests/e2e/chart.sh')
if [[ -n ${CLUSTER:-} ]]; then
  for image in "$WORK"/images/*.tar; do $LOAD "$image"; done
  KUBECONFIG=$CLUSTER "${scenarios[@]}"
else
  unshare --net --mount --pid --fork --kill-child --mount-proc tests/e2e/node.sh "${scenarios[@]}"
fi

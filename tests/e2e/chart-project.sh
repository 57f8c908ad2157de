#!/usr/bin/env bash
# Makes two releases of a new project, each as a chart and an image, with nothing but the base image in dist/.
set -euo pipefail
# shellcheck source=tests/dist/common.sh
source tests/dist/common.sh
forget_rust
checkout=$PWD
project=$WORK/shop
mkdir -m 777 "$project"
cd "$project"

builder() {
  buildah --root "$WORK/buildah/root" --runroot "$WORK/buildah/run" --storage-driver vfs "$@"
}
builder pull --quiet "oci-archive:$release.image.tar" >/dev/null
base=$(builder from --pull-never "localhost/yopctl:$version")
yopctl() {
  builder run --isolation chroot --volume "$project:/project" "$base" /yopctl "$@" 2>"$WORK/log" ||
    { cat "$WORK/log" >&2 && return 1; }
}

# Usage: NUMBER
publish() {
  sed -i "s/^version: .*/version: $1.0.0/" package.yaml
  yopctl generate crds --out crds
  yopctl generate chart --image "localhost/shop-operator:$1" --out "chart-$1"
  builder build --quiet --pull-never --isolation chroot --tag "localhost/shop-operator:$1" . >/dev/null
  builder push --quiet "localhost/shop-operator:$1" "docker-archive:$WORK/images/shop-$1.tar:localhost/shop-operator:$1"
}

yopctl init . --group shop.example.com --kind Shop
printf '%s\n' "FROM localhost/yopctl:$version" 'COPY . /project' >Dockerfile
cp -r "$checkout/bundles/database" bundles/
rm -r bundles/database/{examples,tests}
cat >>watches.yaml <<'EOF'
- group: shop.example.com
  version: v1
  kind: ShopDatabase
  bundle: bundles/database
  vars: {image: $POSTGRES_IMAGE, platformUID: "false"}
EOF
publish 1
sed -i 's/^spec:$/&\n  owner: string/' bundles/database/bundle.yaml
publish 2

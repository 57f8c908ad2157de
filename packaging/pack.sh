#!/usr/bin/env bash
# Packs each binary in dist/bin as an archive and a wheel, and each for Linux as a base image. It runs on Linux, and
# needs `wheel` on PATH. The same binaries give the same files.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/.."
dist=$PWD/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
# 1980, the earliest time that a wheel can hold.
export SOURCE_DATE_EPOCH=315532800

# A download from another job has lost its mode.
chmod +x "$dist"/bin/*
yopctl=$dist/bin/yopctl-linux-$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
[[ -x $yopctl ]] || { echo "This needs $yopctl, which packaging/build.sh makes on Linux." >&2 && exit 2; }
version=$("$yopctl" --version | cut -d' ' -f2)

# The licences of all that is linked into the binaries.
notices() {
  echo 'The binaries for Linux contain the GNU C Library, under the LGPL 2.1 or later: https://www.gnu.org/software/libc/'
  echo "To link yopctl with another one, run \`make dist\` in yop's source. yopctl also contains Rust's standard library,"
  echo 'under MIT or Apache-2.0, and these crates.'
  cargo vendor --quiet --locked --versioned-dirs "$work/crates" >/dev/null
  cargo tree --locked --edges normal,no-proc-macro --prefix none --format '{p}|{l}|{r}' \
    --target={x86_64,aarch64}-{unknown-linux-gnu,apple-darwin} | sed 's/ (\*)$//' | grep -v '^yop \|^$' | sort -u |
    while IFS='|' read -r crate licence repository; do
      printf '\n======== %s, under %s: %s\n\n' "$crate" "$licence" "$repository"
      find "$work/crates/${crate/ v/-}" -type f -iregex '.*/\(licen[sc]e\|copying\|notice\)[^/]*' | sort | xargs -r cat
    done
}

# Usage: FOLDER PLATFORM. The programs go in FOLDER/bin and FOLDER/share, as under any prefix.
lay_out() {
  install -D "$dist/bin/yopctl-$2" "$1/bin/yopctl"
  install -D --mode 644 --target-directory "$1/share/yop" LICENSE "$work/THIRD-PARTY.txt"
  [[ $2 == darwin-* ]] || return 0
  for linux in "$dist"/bin/yopctl-linux-*; do
    install "$linux" "$1/share/yop/yopctl-$version-${linux##*/yopctl-}"
  done
}

archive() {
  local name=yopctl-$version-$1
  lay_out "$work/$name" "$1"
  tar --create --gzip --file "$dist/$name.tar.gz" --directory "$work" \
    --sort name --owner 0 --group 0 --numeric-owner --mtime "@$SOURCE_DATE_EPOCH" "$name"
}

python_wheel() {
  local tags tag
  # A static binary fits either C library.
  case $1 in
    linux-amd64) tags=({manylinux_2_17,musllinux_1_1}_x86_64) ;;
    linux-arm64) tags=({manylinux_2_17,musllinux_1_1}_aarch64) ;;
    darwin-amd64) tags=(macosx_11_0_x86_64) ;;
    darwin-arm64) tags=(macosx_11_0_arm64) ;;
  esac
  # Python writes 1.0.0-rc.1 as 1.0.0rc.1.
  local number=${version/-/}
  local name=$work/wheel-$1/yopctl-$number
  lay_out "$name.data/data" "$1"
  mv "$name.data/data/bin" "$name.data/scripts"
  install -D --mode 644 LICENSE "$name.dist-info/licenses/LICENSE"
  printf '%s\n' 'Metadata-Version: 2.4' 'Name: yopctl' "Version: $number" \
    "Summary: $("$yopctl" --help | sed -n 1p)" 'License-File: LICENSE' >"$name.dist-info/METADATA"
  {
    printf '%s\n' 'Wheel-Version: 1.0' 'Generator: yop' 'Root-Is-Purelib: false'
    for tag in "${tags[@]}"; do echo "Tag: py3-none-$tag"; done
  } >"$name.dist-info/WHEEL"
  wheel pack --dest-dir "$dist" "$work/wheel-$1" >/dev/null
}

base_image() {
  "$yopctl" image --base --binary "$dist/bin/yopctl-$1" --tag "localhost/yopctl:$version" \
    --output "$dist/yopctl-$version-$1.image.tar" &>"$work/log" || { cat "$work/log" >&2 && exit 1; }
}

notices >"$work/THIRD-PARTY.txt"
for binary in "$dist"/bin/yopctl-*; do
  platform=${binary##*/yopctl-}
  archive "$platform"
  python_wheel "$platform"
  [[ $platform != linux-* ]] || base_image "$platform"
done

cd "$dist"
for file in *.tar.gz *.whl *.image.tar; do
  sha256sum "$file" >"$file.sha256"
  echo "dist/$file"
done

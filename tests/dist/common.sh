# shellcheck shell=bash
# For the tests of dist/. It is sourced in the checkout.
dist=$PWD/dist
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
release=$dist/yopctl-$version-linux-$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
export release

# Takes every folder with Rust or a yopctl off PATH.
forget_rust() {
  local folders folder kept=
  IFS=: read -ra folders <<<"$PATH"
  for folder in "${folders[@]}"; do
    [[ -e $folder/cargo || -e $folder/rustc || -e $folder/yopctl ]] || kept+=${kept:+:}$folder
  done
  PATH=$kept
}

# A tag such as v1.2.0 makes a draft release with what `make dist` builds, for Linux and macOS on both architectures.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  # That of `rust-version` in Cargo.toml, with which yop is tested.
  RUSTUP_TOOLCHAIN: "1.95"
  # `yopctl init` writes this into a new project's workflow.
  YOP_DOWNLOADS: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: packaging/build.sh ${{ matrix.target }}
      - name: The binary has the tag's version, and checks and tests the example bundles
        run: |
          cp dist/bin/yopctl-* yopctl
          test "$(./yopctl --version)" = "yopctl ${GITHUB_REF_NAME#v}"
          ./yopctl check
          ./yopctl test
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/bin
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v8
        with:
          path: dist/bin
          merge-multiple: true
      - run: make pack
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes --prerelease="$IS_PRERELEASE" dist/yopctl-*
        env:
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
          GH_TOKEN: ${{ github.token }}

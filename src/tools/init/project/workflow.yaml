name: Check
on: [push, pull_request]
permissions:
  contents: read
env:
  # The release of yop, and the address of the folder that holds its files.
  YOP_VERSION: "@version@"
  YOP_DOWNLOADS: ${{ vars.YOP_DOWNLOADS || '@downloads@' }}
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - name: Install yopctl
        run: |
          : "${YOP_DOWNLOADS:?set this repository variable to the address of the files of a yop release}"
          archive="yopctl-$YOP_VERSION-linux-$(dpkg --print-architecture).tar.gz"
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --remote-name-all "$YOP_DOWNLOADS/$archive"{,.sha256}
          sha256sum --check "$archive.sha256"
          tar --extract --strip-components 1 --file "$archive"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - run: @yopctl@ check
      - run: @yopctl@ test

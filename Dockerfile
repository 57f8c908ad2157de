# For those who prefer it to `yopctl image`. It makes an image of this repository's project.
# For your own, build `--target yopctl` once, and then: FROM that image, COPY . /project
ARG BUILDER=docker.io/library/rust:1.95-bookworm
ARG BASE=gcr.io/distroless/cc-debian12:nonroot

FROM ${BUILDER} AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY src src
RUN cargo build --release --locked --bin yopctl

FROM ${BASE} AS yopctl
COPY --from=build /source/target/release/yopctl /yopctl
USER 65532:65532
WORKDIR /project
ENTRYPOINT ["/yopctl"]
CMD ["run"]

FROM yopctl
COPY watches.yaml ./
COPY bundles bundles

# For those who prefer it to `yopctl image`. It makes an image of this repository's project.
# For your own, start FROM the base image of a release, or from `--target yopctl` of this, and then: COPY . /project
ARG BUILDER=docker.io/library/rust:1.95-trixie
ARG BASE=gcr.io/distroless/cc-debian13:nonroot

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

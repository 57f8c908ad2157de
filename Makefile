# Tests mostly wait for the cluster, so many run at once.
THREADS ?= 12
YOPCTL = cargo run --quiet --locked --

.PHONY: demo test lint generate e2e

demo:
	cargo run --locked -- dev --apply bundles/webapp/examples/shop.yaml --once

test:
	cargo test --locked -- --test-threads $(THREADS)

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	shellcheck .ci/run tests/e2e/*.sh bundles/*/templates/*.sh

generate:
	$(YOPCTL) generate crds --out crds
	$(YOPCTL) generate schemas --out schemas
	$(YOPCTL) generate deploy --name yop --out deploy

# As root on Linux, on a node of its own. Or: make e2e CLUSTER=kubeconfig LOAD='kind load image-archive'
e2e:
	CLUSTER='$(CLUSTER)' LOAD='$(LOAD)' tests/e2e/run.sh

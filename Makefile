# Tests mostly wait for the cluster, so many run at once.
THREADS ?= 12
# `release` is the profile that `cargo install` uses.
PROFILE ?= dev
# Some of the tests, such as `--test cluster`. The default is all.
TESTS ?=
YOPCTL = cargo run --quiet --locked --
KOPF_FOLDER = benches/workload/kopf
CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/yop
VENV = $(CACHE)/python
# More Rust targets for `make dist`, beside this machine's own.
TARGETS ?=
# The oldest Kubernetes that yop supports.
OLDEST = 1.29.4

.PHONY: demo test test-oldest test-upgrade test-ansible test-helm-operator test-olm test-dist
.PHONY: lint generate dist pack e2e soak fuzz conformance bench

demo:
	cargo run --locked -- dev --apply bundles/webapp/examples/shop.yaml --once

test:
	cargo test --locked --profile $(PROFILE) $(TESTS) -- --test-threads $(THREADS)

# The test that is left out needs ValidatingAdmissionPolicy, which came with Kubernetes 1.30.
test-oldest: $(CACHE)/oldest-$(OLDEST)/complete
	KUBEBUILDER_ASSETS=$(<D)/bin cargo test --locked --profile $(PROFILE) $(TESTS) -- --test-threads $(THREADS) \
		--skip admission_that_denies_or_hangs

# This needs the git history.
test-upgrade:
	cargo test --locked --profile $(PROFILE) --test upgrade

test-ansible: $(CACHE)/ansible/requirements.txt
	ANSIBLE_BIN=$(<D)/bin cargo test --locked --profile $(PROFILE) --test cli -- --ignored ansible_gives

# HELM_OPERATOR names Operator SDK's helm-operator program.
test-helm-operator:
	cargo test --locked --profile $(PROFILE) --test cluster -- --ignored the_real_helm_operator

# OLM_VALIDATOR is a command that checks a bundle's folder, such as `operator-sdk bundle validate`.
test-olm:
	cargo test --locked --profile $(PROFILE) --test cli -- --ignored the_validators_of_olm

test-dist: dist $(CACHE)/installers/requirements.txt
	INSTALLERS=$(CACHE)/installers/bin tests/dist/run.sh

lint: $(VENV)/requirements.txt
	cargo fmt --check
	cargo clippy --locked --all-targets --test upgrade -- -D warnings
	cargo clippy --locked --bin yopctl -- -D warnings --codegen target-feature=+crt-static
	cargo deny --locked check licenses bans
	shellcheck --external-sources .ci/run packaging/*.sh tests/*/*.sh bundles/*/templates/*.sh
	actionlint .github/workflows/*.yaml
	$(VENV)/bin/ruff check --no-cache $(KOPF_FOLDER)
	$(VENV)/bin/mypy --config-file $(KOPF_FOLDER)/pyproject.toml --cache-dir /dev/null $(KOPF_FOLDER)

generate:
	$(YOPCTL) generate crds --out crds
	$(YOPCTL) generate schemas --out schemas
	$(YOPCTL) generate deploy --name yop --out deploy

dist:
	rm -rf dist
	packaging/build.sh
	for target in $(TARGETS); do packaging/build.sh $$target || exit; done
	$(MAKE) pack

# Packs the binaries that are in dist/bin.
pack: $(CACHE)/packaging/requirements.txt
	PATH="$(<D)/bin:$$PATH" packaging/pack.sh

# As root on Linux, on a node of its own. Or: make e2e CLUSTER=kubeconfig LOAD='kind load image-archive'
e2e: dist
	CLUSTER='$(CLUSTER)' LOAD='$(LOAD)' tests/e2e/run.sh

soak:
	cargo bench --locked --bench soak

fuzz:
	PROPTEST_CASES=200000 YOP_HISTORIES=100000 cargo test --locked --release --lib

# CHARTS names a folder with Helm charts at any depth.
conformance:
	CHARTS='$(CHARTS)' cargo bench --locked --bench conformance

# HELM_OPERATOR names a helm-operator to measure too.
bench: $(VENV)/requirements.txt
	KOPF=$(VENV)/bin/kopf cargo bench --locked --bench compare -- $(PARTS)

$(CACHE)/oldest-$(OLDEST)/complete:
	rm -rf $(@D)
	micromamba create --quiet --yes --override-channels --channel conda-forge --prefix $(@D) \
		kubernetes-server=$(OLDEST) kubernetes-client=$(OLDEST) etcd=3.4.16
	touch $@

$(VENV)/requirements.txt: $(KOPF_FOLDER)/requirements.txt
$(CACHE)/ansible/requirements.txt: tests/cli/ansible_requirements.txt
$(CACHE)/packaging/requirements.txt: packaging/requirements.txt
$(CACHE)/installers/requirements.txt: tests/dist/requirements.txt
$(addsuffix /requirements.txt,$(VENV) $(addprefix $(CACHE)/,ansible packaging installers)):
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $^
	cp $^ $@

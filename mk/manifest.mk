# The test of packaging/daemonset.yaml, which runs Kubernetes' own API server and controllers.

.PHONY: check-manifest

check-manifest:
	@mkdir -p $(BUILD)
	@scripts/run-tests $(BUILD)/manifest.tap $(wildcard tests/manifest/*.bats)

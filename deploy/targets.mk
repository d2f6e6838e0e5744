VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
MANIFEST ?= deploy/install.yaml
KIND_CLUSTER ?= eventwatch
KIND_CONTEXT := kind-$(KIND_CLUSTER)

.PHONY: manifests deploy-test image-test kind

manifests: $(READY)
	@helm=$$($(BIN)/python -m tests.deploy.tools helm) && \
	chart=$$("$$helm" template eventwatch deploy/chart --namespace eventwatch) && \
	printf '%s\n' '# Rendered from deploy/chart by `make manifests`: edit the chart, not this file.' \
		"$$(cat deploy/namespace.yaml)" "$$chart" > $(MANIFEST)

deploy-test: $(READY)
	$(BIN)/pytest -q -m heavy tests/deploy --ignore tests/deploy/test_image.py

# Needs root, for debootstrap and buildah's chroot.
image-test: $(READY)
	$(BIN)/pytest -q -m heavy tests/deploy/test_image.py

# The tag never changes, so the annotation is what restarts the pod after a rebuild.
kind:
	@for tool in docker kind helm kubectl; do \
		command -v $$tool > /dev/null || { echo "make kind needs $$tool on PATH" >&2; exit 1; }; \
	done
	docker build --tag eventwatch:$(VERSION) .
	kind get clusters | grep -qx $(KIND_CLUSTER) || kind create cluster --name $(KIND_CLUSTER)
	kind load docker-image eventwatch:$(VERSION) --name $(KIND_CLUSTER)
	helm upgrade --install eventwatch deploy/chart --kube-context $(KIND_CONTEXT) \
		--namespace eventwatch --create-namespace --wait \
		--set-string podAnnotations.image-id=$$(docker image inspect --format '{{.Id}}' eventwatch:$(VERSION))
	@echo "For something to see, run in another terminal: $(BIN)/eventwatch demo --context $(KIND_CONTEXT)"
	kubectl --context $(KIND_CONTEXT) --namespace eventwatch logs --follow deployment/eventwatch

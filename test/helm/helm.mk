HELM_VERSION := v4.2.0
HELM_HOME := $(CACHE)/helm-$(HELM_VERSION)

.PHONY: test-helm
test-helm: $(HELM_HOME)/bin/helm
	$< lint --strict docker/helm
	WEIR_TEST_HELM=$< go test -pgo=off -count=1 -timeout 2m $(FLAGS) ./test/helm

# Compiling Helm takes minutes, so conda-forge's build of it is tried first.
$(HELM_HOME)/bin/helm:
	command -v micromamba >/dev/null && micromamba create -qy -p $(HELM_HOME) -c conda-forge kubernetes-helm=$(HELM_VERSION:v%=%) || \
		GOBIN=$(@D) go install helm.sh/helm/v4/cmd/helm@$(HELM_VERSION)

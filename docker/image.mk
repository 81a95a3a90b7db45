IMAGE ?= weir
ARCH ?= $(shell go env GOARCH)
ENGINE ?= $(if $(shell command -v podman),podman,docker)
CONTEXT := bin/image

.PHONY: image test-container

# Podman's default format, OCI, has no place for a health check.
image:
	@command -v $(ENGINE) >/dev/null || { echo "make image needs podman or docker; install one" >&2; exit 1; }
	rm -rf $(CONTEXT)
	mkdir -p $(CONTEXT)/state $(CONTEXT)/files/tmp $(CONTEXT)/files/etc/weir $(CONTEXT)/files/etc/ssl/certs
	GOOS=linux GOARCH=$(ARCH) go build -ldflags='-s -w' -o $(CONTEXT)/files/usr/local/bin/weir ./cmd/weir
	go run ./docker/roots >$(CONTEXT)/files/etc/ssl/certs/ca-certificates.crt
	chmod -R u=rwX,go=rX $(CONTEXT)
	chmod 1777 $(CONTEXT)/files/tmp
	$(ENGINE) build $(if $(findstring podman,$(ENGINE)),--format docker) --platform linux/$(ARCH) -f docker/Dockerfile -t $(IMAGE) $(CONTEXT)

test-container:
	docker-compose -f docker/compose.yaml config --quiet
	$(ON_KAFKA) test/container/podman.sh sh -c '$(MAKE) image ENGINE=podman IMAGE=localhost/weir:test && \
		go test -C test/container -count=1 -parallel 4 -timeout 5m $(FLAGS) .'

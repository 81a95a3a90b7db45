# Build it with `make image`, which lays out the context in bin/image. Nothing is pulled.
FROM scratch

LABEL org.opencontainers.image.title="Weir" \
      org.opencontainers.image.description="An exactly-once stream processor for Kafka"

# The static binary, the CA roots, and /tmp for what an audit spills.
COPY files/ /
COPY --chown=65532:65532 state/ /var/lib/weir/

# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENV PATH=/usr/local/bin WEIR_HTTP=0.0.0.0:9464
EXPOSE 9464

# The default state directory is under the working one, so it is on the volume whatever the command.
WORKDIR /var/lib/weir
VOLUME /var/lib/weir

# Alive, not ready: an instance that restores or waits for Kafka must not be replaced for it.
HEALTHCHECK --interval=10s --timeout=5s --start-period=40s CMD ["weir", "health"]

ENTRYPOINT ["weir"]
CMD ["run", "/etc/weir/app.yaml"]

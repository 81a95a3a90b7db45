#!/usr/bin/env bash
# Runs a command beside a podman service with a socket and storage of its own, both deleted on exit.
#
#   podman.sh COMMAND...
set -euo pipefail

fail() { echo "podman.sh: $*" >&2; exit 1; }
[ $# -gt 0 ] || fail "usage: podman.sh COMMAND..."
for tool in podman runc; do
  command -v $tool >/dev/null || fail "the container tests need $tool; install it"
done

# Not under TMPDIR: podman limits the length of these paths.
dir=$(mktemp -d /tmp/weir-podman.XXXXXX)

# crun refuses a host that mounts both versions of cgroups, and the default ulimits can exceed a sandbox's.
cat >"$dir/containers.conf" <<EOF
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
log_driver = "k8s-file"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "$dir/tmp"
[network]
network_config_dir = "$dir/networks"
EOF
cat >"$dir/storage.conf" <<EOF
[storage]
driver = "vfs"
graphroot = "$dir/storage"
runroot = "$dir/run"
rootless_storage_path = "$dir/storage"
EOF
unset CONTAINER_HOST CONTAINER_CONNECTION
export CONTAINERS_CONF=$dir/containers.conf CONTAINERS_STORAGE_CONF=$dir/storage.conf
export DOCKER_HOST=unix://$dir/podman.sock
# Testcontainers' reaper is an image that it would pull. The trap does its work.
export TESTCONTAINERS_RYUK_DISABLED=true

podman system service --time 0 "$DOCKER_HOST" >"$dir/log" 2>&1 &
pid=$!
stop() {
  podman rm --all --force --time 0 >/dev/null 2>&1 || true
  kill "$pid" 2>/dev/null || true
  wait "$pid" 2>/dev/null || true
  rm -rf "$dir"
}
trap stop EXIT
trap 'exit 130' INT TERM

for _ in $(seq 300); do
  if [ -S "$dir/podman.sock" ] || ! kill -0 "$pid" 2>/dev/null; then break; fi
  sleep 0.1
done
[ -S "$dir/podman.sock" ] || { cat "$dir/log" >&2; fail "podman's service did not start"; }

"$@"

#!/bin/sh
# Installs Quix Streams into $BENCH_CACHE, unless these requirements are there already.
set -eu
venv="${BENCH_CACHE:?}/venv"
cmp -s requirements.txt "$venv/requirements.txt" && exit 0

python3 -m venv --clear "$venv"
"$venv/bin/python" -m pip install -q -r requirements.txt
cp requirements.txt "$venv/"

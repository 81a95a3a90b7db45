#!/bin/sh
# Installs Turbine into $BENCH_CACHE, unless these requirements are there already.
set -eu
venv="${BENCH_CACHE:?}/venv"
cmp -s requirements.txt "$venv/requirements.txt" && exit 0

if python3.14t -V >/dev/null 2>&1; then
	python=python3.14t
elif command -v micromamba >/dev/null; then
	python="$BENCH_CACHE/python/bin/python3.14t"
	[ -x "$python" ] || micromamba create -q -y -p "$BENCH_CACHE/python" \
		--override-channels -c conda-forge python-freethreading=3.14
else
	echo "Turbine needs free-threaded Python 3.14: put python3.14t or micromamba on PATH." >&2
	exit 1
fi

"$python" -m venv --clear "$venv"
"$venv/bin/python" -m pip install -q -r requirements.txt
cp requirements.txt "$venv/"

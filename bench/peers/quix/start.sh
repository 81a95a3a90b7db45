#!/bin/sh
exec "$BENCH_CACHE/venv/bin/python" -B job.py

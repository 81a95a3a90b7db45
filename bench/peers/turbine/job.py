"""Runs the benchmark's job on Turbine, with the handler in the module that HANDLER names."""

import importlib
import os
import sys
from pathlib import Path

from pydantic import BaseModel
from turbine import KafkaBroker, Turbine


class Event(BaseModel):
    """Only the fields that the job reads, so that the decoder skips the others."""

    user_id: str
    ts: int
    value: float


env = os.environ
if env["BENCH_PARTITIONS"] != "1":
    sys.exit("This job needs one input partition: it does not shuffle the records by user.")

kafka = KafkaBroker(bootstrap=env["BENCH_BROKERS"])
app = Turbine(
    kafka,
    app_id=env["BENCH_GROUP"],
    state_dir=env["BENCH_STATE_DIR"],
    checkpoint_url=Path(env["BENCH_SHARED_DIR"]).resolve().as_uri(),
    # Applies only when there is no state to resume from.
    from_earliest=True,
    # The console cannot be turned off, so it gets a free port on loopback.
    api_host="127.0.0.1",
    api_port=0,
)
app.subscribe(
    kafka.topic(env["BENCH_INPUT"], schema=Event, event_time="ts"),
    output=kafka.topic(env["BENCH_OUTPUT"], message_key="user_id"),
    name="panes",
    processing_guarantee="exactly_once",
    # One partition on two shared cores gains nothing from sharding by key.
    partition_key=None,
    # Turbine has no commit interval: every batch is a transaction.
    batch_size=int(env["BATCH_SIZE"]),
    batch_timeout_ms=int(env["BATCH_TIMEOUT_MS"]),
)(importlib.import_module(env["HANDLER"]).Panes)
app.run()

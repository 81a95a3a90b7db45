"""The benchmark's job on Quix Streams: count and mean per user in 30 s windows."""

import gc
import os

from quixstreams import Application
from quixstreams.dataframe.windows import Count, Mean

WINDOW_MS = 30_000
GRACE_MS = 5_000

env = os.environ
instance = f"{env['BENCH_GROUP']}-{env['BENCH_INSTANCE']}"

app = Application(
    broker_address=env["BENCH_BROKERS"],
    consumer_group=env["BENCH_GROUP"],
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=int(env["COMMIT_INTERVAL_MS"]) / 1000,
    state_dir=env["BENCH_STATE_DIR"],
    # An idle poll delays the next commit and the end of a restore by this long.
    consumer_poll_timeout=0.1,
    consumer_extra_config={
        # A restarted static member takes its partitions without waiting for its session to end.
        "group.instance.id": instance,
        # The changelog's first fetch would otherwise queue behind an idle one for 500 ms.
        "fetch.wait.max.ms": 50,
    },
    producer_extra_config={
        # The default id is random, which leaves a killed process's transaction open until it
        # times out. A stable id aborts it at the restart.
        "transactional.id": instance,
        # Closing a window emits every pane in one transaction, which can outlast the default.
        "transaction.timeout.ms": 300_000,
        "compression.type": "snappy",
        # Larger batches cost the broker less; a commit flushes them anyway.
        "linger.ms": 100,
    },
)

events = app.topic(env["BENCH_INPUT"], timestamp_extractor=lambda value, *_: value["ts"])
output = app.topic(env["BENCH_OUTPUT"], key_serializer="str")


def pane(window, user_id, _timestamp, _headers):
    """Bounds stay epoch milliseconds, Quix's own form."""
    return {
        "user_id": user_id,
        "window_start": window["start"],
        "window_end": window["end"],
        "count": window["count"],
        "avg_value": window["avg_value"],
    }


(
    app.dataframe(events)
    # With one input partition this sets the key in place, without a repartition topic.
    .group_by("user_id")
    .tumbling_window(WINDOW_MS, grace_ms=GRACE_MS)
    .agg(count=Count(), avg_value=Mean("value"))
    # By key, a window would stay open until its own user's next record.
    .final(closing_strategy="partition")
    .apply(pane, metadata=True)
    .to_topic(output)
)

# A checkpoint's cache holds many small objects that the collector would scan again and again.
gc.freeze()
gc.set_threshold(100_000)
app.run()

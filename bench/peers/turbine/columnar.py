"""The job with its windows written in Arrow, on Turbine's state store.

Turbine's own window keeps a state entry and a timer per pane, and commits a transaction for
every 1,024 panes that it closes. This handler stores one entry per batch and window instead.
"""

import os

import pyarrow as pa
import pyarrow.compute as pc
from turbine.windowing import assign_window

from panes import LATENESS_MS, WINDOW_MS, records

ROWS = pa.schema({"user_id": pa.string(), "value": pa.float64(), "start": pa.int64()})
# A transaction fails for good if it overfills the producer's queue of 100,000 records.
MAX_OUTPUT = 90_000
# Without input, a timer sends the panes that still wait. Turbine cannot restore a lost
# disk once a timer has sent output since the last checkpoint, so the timer is far off for as
# long as full batches show that more input is coming.
BATCH_SIZE = int(os.environ["BATCH_SIZE"])
CAUGHT_UP_MS = 500
BEHIND_MS = 60_000


class Panes:
    """The entry "index" names the others: rows of open windows, and closed panes to send."""

    def process(self, batch, state):
        index = state.get("index") or dict(seen=0, watermark=0, next=0, open=[], closed=[])
        # Recovery replays the input silently, perhaps in other batches. So output leaves at
        # fixed record counts, which makes the replay drop just what had been sent.
        room = BATCH_SIZE - index["seen"] % BATCH_SIZE
        add(batch.slice(0, room), index, state)
        output = send(index, state) if batch.num_rows >= room else None
        add(batch.slice(room), index, state)
        state.register_timer("send", CAUGHT_UP_MS if batch.num_rows < BATCH_SIZE else BEHIND_MS)
        state.put("index", index)
        return output

    def on_timer(self, timer_id, state):
        index = state.get("index")
        output = send(index, state)
        if index["closed"]:
            state.register_timer("send", 0)
        state.put("index", index)
        return output


def add(batch, index, state):
    if batch.num_rows == 0:
        return
    starts = assign_window(batch["ts"], WINDOW_MS)
    rows = pa.record_batch([batch["user_id"], batch["value"], starts], schema=ROWS)
    for start in pc.unique(starts).to_pylist():
        end = start + WINDOW_MS
        if end > index["watermark"]:
            index["open"].append([end, store(rows.filter(pc.equal(starts, start)), index, state)])
    index["seen"] += batch.num_rows
    index["watermark"] = max(index["watermark"], pc.max(batch["ts"]).as_py() - LATENESS_MS)


def close(index, state):
    due = [key for end, key in index["open"] if end <= index["watermark"]]
    if not due:
        return
    index["open"] = [[end, key] for end, key in index["open"] if end > index["watermark"]]
    panes = (
        pa.Table.from_batches(take(key, state) for key in due)
        .group_by(["start", "user_id"], use_threads=False)
        .aggregate([("value", "count"), ("value", "mean")])
        # A replay must cut the panes into the same parts.
        .sort_by([("start", "ascending"), ("user_id", "ascending")])
    )
    output = records(panes["user_id"], panes["start"], panes["value_count"], panes["value_mean"])
    for offset in range(0, output.num_rows, MAX_OUTPUT):
        index["closed"].append(store(output.slice(offset, MAX_OUTPUT), index, state))


def send(index, state):
    close(index, state)
    return take(index["closed"].pop(0), state) if index["closed"] else None


def store(batch, index, state):
    key = f"batch-{index['next']}"
    index["next"] += 1
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    state.put_bytes(key, sink.getvalue().to_pybytes())
    return key


def take(key, state):
    batch = pa.ipc.open_stream(state.get_bytes(key)).read_next_batch()
    state.delete(key)
    return batch

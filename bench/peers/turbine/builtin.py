"""The job on Turbine's own persistent tumbling window."""

from turbine import aggregates, windowing

from panes import LATENESS_MS, WINDOW_MS, records


class Panes:
    def __init__(self):
        # The in-memory window is faster, but loses its open panes in a crash.
        self.window = windowing.PersistentTumbling(
            self,
            name="w",
            size_ms=WINDOW_MS,
            allowed_lateness_ms=LATENESS_MS,
            key=["user_id"],
            # Both run in Rust, and counting "value" shares the mean's stored count.
            value=aggregates.Multi(n=aggregates.Count("value"), mean=aggregates.Mean("value")),
            # One call per table of panes; on_close_each would enter Python for every pane.
            on_close=self.emit,
        )

    def process(self, batch, state):
        self.window.update(batch, state)

    def emit(self, state, panes):
        return records(panes["user_id"], panes["window_start_ms"], panes["n"], panes["mean"])

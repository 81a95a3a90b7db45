"""The windows' size, and the form of an output record."""

import pyarrow as pa
import pyarrow.compute as pc

WINDOW_MS = 30_000
LATENESS_MS = 5_000


def records(user_id, start, count, avg_value):
    """Builds the output from columns. Bounds stay epoch milliseconds, Turbine's own form."""
    table = pa.table(
        {
            "user_id": user_id,
            "window_start": start,
            "window_end": pc.add(start, WINDOW_MS),
            "count": count.cast(pa.int64()),
            "avg_value": avg_value,
        }
    )
    return table.combine_chunks().to_batches()[0]

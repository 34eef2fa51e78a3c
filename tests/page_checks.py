"""Holds the page's tables against the command's CSV."""

import csv

from browser import shown
from tools import call

TIMES = {"Total": "total_ns", "Self": "self_ns", "Min": "min_ns", "Mean": "mean_ns", "Max": "max_ns"}
TIMES |= {"p50": "p50_ns", "p90": "p90_ns", "p99": "p99_ns", "p99.9": "p999_ns"}


def table_of(omnitrace, folder, *flags):
    """The rows of a report by path, without the apostrophes that guard spreadsheets."""
    text = call([omnitrace, "report", folder, "--format=csv", *flags])
    return {row["path"].removeprefix("'"): row for row in csv.DictReader(text.splitlines())}


def agrees(rows, table):
    """Asserts that the page's rows are the table's, with the same figures in each column that both have."""
    assert set(rows) == {path for path, row in table.items() if float(row["total_ns"]) > 0 or path in rows}
    assert rows
    for path, row in rows.items():
        wanted = table[path]
        assert int(row.get("Calls", row.get("Samples")).replace(",", "")) == int(wanted["calls"]), path
        assert (
            row.get("Slowest", wanted["slowest"]) == wanted["slowest"] or wanted["min_ns"] == wanted["max_ns"]
        )
        for title in TIMES.keys() & row.keys():
            figure = wanted[TIMES[title]]
            assert float(figure) == shown(row[title]) if figure else row[title] == "", (path, title)

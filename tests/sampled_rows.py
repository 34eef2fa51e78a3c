"""What `omnitrace report` says of stack samples."""

import csv
import io


def sampled_rows(tool, *flags, folder="out"):
    return list(csv.DictReader(io.StringIO(tool("report", folder, "--sampled", "-f", "csv", *flags).stdout)))


def percents(tool, *flags, column="total_ns", folder="out"):
    """By name: its part of all the time in a flat report."""
    rows = sampled_rows(tool, "--flat", *flags, folder=folder)
    whole = sum(float(row["self_ns"]) for row in rows)
    return {row["name"]: 100 * float(row[column]) / whole for row in rows}


def notes(tool, *flags, folder="out"):
    """Those that are about the samples."""
    lines = tool("report", folder, "--sampled", *flags).stdout.splitlines()[1:]
    return [line for line in lines if line.startswith("omnitrace: ") and "summed over threads" not in line]

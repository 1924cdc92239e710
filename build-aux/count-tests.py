#!/usr/bin/env python3
"""Prints "N passed, N failed" for meson's testlog.json, counting each test inside a GLib test program."""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def count_results(result: str, output: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in output.splitlines():
        if re.match(r"ok\b.*# SKIP", line):
            counts["skipped"] += 1
        elif re.match(r"ok\b", line):
            counts["passed"] += 1
        elif re.match(r"not ok\b", line):
            counts["failed"] += 1

    # A program that crashes, leaks or runs out of time may never print "not ok".
    if result not in ("OK", "SKIP"):
        counts["failed"] = max(counts["failed"], 1)
    elif not counts:
        counts["passed" if result == "OK" else "skipped"] = 1
    return counts


def main(log_path: Path) -> int:
    totals: Counter[str] = Counter()
    for line in log_path.read_text(encoding="utf-8").splitlines() if log_path.exists() else []:
        program = json.loads(line)
        totals += count_results(program["result"], program["stdout"] or "")
    if not totals["passed"] and not totals["failed"]:
        print("No test ran.")
        totals["failed"] = 1
    if totals["skipped"]:
        print(f"{totals['skipped']} skipped")
    print(f"{totals['passed']} passed, {totals['failed']} failed")
    return 1 if totals["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

"""What Python's frames cost, and whether their shares are those that py-spy finds."""
import collections
import math
import re
import subprocess

import workloads

DEPENDENCIES = workloads.ROOT / ".deps"
PYTHONS = {"3.11": "/usr/bin/python3.11"} | {
    version: DEPENDENCIES / f"python{version}/bin/python{version}" for version in ("3.12", "3.13", "3.14")}
# py-spy pauses its target, for longer on a deep stack, and samples by the wall clock. A high rate skews its shares.
PY_SPY_HZ = "50"
MAX_RUNS = 8
FRAME = re.compile(r"(?:[^;]*\.)?([^;.]+) \((?:[^;]*/)?([^;/]+\.py)(?::\d+)?\)")


def py_spy():
    program = DEPENDENCIES / "py-spy/bin/py-spy"
    if not program.exists():
        subprocess.run(["micromamba", "create", "-q", "-y", "-p", program.parents[1], "-c", "conda-forge", "py-spy"],
                       check=True)
    return program


def innermost_functions(folded):
    """py-spy gives plain names, so a method's class is left out."""
    counts = collections.Counter()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        functions = [match.groups() for match in map(FRAME.fullmatch, stack.split(";")) if match]
        if functions:
            counts[functions[-1]] += int(weight)
    return counts


def record_both(build, recording, theirs, python, seconds):
    """Returns how many runs py-spy spoiled by falling behind, which it makes up for with a burst of samples."""
    for n_spoiled in range(MAX_RUNS):
        said = subprocess.check_output(
            [build / "profctl", "record", "-F", "997", "-o", recording, "--", py_spy(), "record", "-F", "-r", PY_SPY_HZ,
             "-d", str(round(seconds)), "-f", "raw", "-o", theirs, "--", python, workloads.SOURCES / "library.py"],
            stderr=subprocess.STDOUT)
        if b"behind in sampling" not in said:
            return n_spoiled
    raise SystemExit(f"py-spy fell behind {python} in each of {MAX_RUNS} runs")


def compare_shares(build, folder, python, seconds):
    """Both watch one run. Returns the spoiled runs, both sample counts, and the two shares of the ten hottest."""
    recording, theirs = folder / "python.profd", folder / "py-spy.txt"
    n_spoiled = record_both(build, recording, theirs, python, seconds)
    ours = subprocess.check_output([build / "profctl", "export", "-i", recording, "--format", "folded", "--no-inline"],
                                   text=True, stderr=subprocess.DEVNULL)
    a, b = innermost_functions(ours), innermost_functions(theirs.read_text())
    hottest = {name for counts in (a, b) for name, _ in counts.most_common(10)}
    return n_spoiled, a.total(), b.total(), [(a[name] / a.total(), b[name] / b.total()) for name in hottest]


def standard_errors(a, b, n_a, n_b):
    pooled = (a * n_a + b * n_b) / (n_a + n_b)
    return abs(a - b) / math.sqrt(pooled * (1 - pooled) * (1 / n_a + 1 / n_b))

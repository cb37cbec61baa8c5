"""usage: compare_heaps.py PERIOD COMMAND... Checks that out.profd and heaptrack agree on where sqlite3 allocates."""
import collections
import math
import subprocess
import sys
from pathlib import Path

PERIOD = int(sys.argv[1])
SITE_DEPTH = 3
COMMAND = sys.argv[2:]


def site_of(names_from_leaf):
    """The library is stripped, so a site is its innermost exported functions."""
    return tuple([name for name in names_from_leaf if name.startswith("sqlite3")][:SITE_DEPTH])


def by_heaptrack():
    """heaptrack_print does not add up bytes by stack, so this reads the data file: a line for each record."""
    subprocess.run(["heaptrack", "-o", "heaptrack", *COMMAND], check=True, capture_output=True)
    data = next(Path().glob("heaptrack.*"))
    text = subprocess.check_output(["zstdcat" if data.suffix == ".zst" else "zcat", data], text=True)
    strings, functions, stacks, kinds, totals = [""], [""], [[]], [], collections.Counter()
    for line in text.splitlines():
        tag, *fields = line.split(" ")
        if tag == "s":
            strings.append(" ".join(fields[1:]))
        elif tag == "i":
            functions.append(strings[int(fields[2], 16)] if len(fields) > 2 else "")
        elif tag == "t":
            stacks.append([functions[int(fields[0], 16)], *stacks[int(fields[1], 16)]])
        elif tag == "a":
            kinds.append((site_of(stacks[int(fields[1], 16)]), int(fields[0], 16)))
        elif tag == "+":
            site, size = kinds[int(fields[0], 16)]
            totals[site] += size
    return totals


def by_profd():
    folded = subprocess.check_output("profctl export -i out.profd -e heap-alloc --no-inline".split(), text=True)
    totals = collections.Counter()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        totals[site_of(reversed(stack.split(";")[1:]))] += int(weight)
    return totals


def main():
    exact, sampled = by_heaptrack(), by_profd()
    major = [site for site in exact | sampled if max(exact[site], sampled[site]) > exact.total() / 100]
    for site in major:
        print(f"{exact[site]:12} {sampled[site]:12} {' < '.join(site)}")
    assert len(major) >= 4
    assert abs(sampled.total() / exact.total() - 1) < 0.05
    for site in major:
        assert abs(sampled[site] - exact[site]) < 5 * math.sqrt(exact[site] * PERIOD), site


if __name__ == "__main__":
    main()

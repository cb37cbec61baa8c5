"""Measures with a profiler and with none, in turns, so that a machine's changing speed falls on both alike."""
import dataclasses
import math
import statistics
import time

# The kernel leaves perf's hooks in the scheduler for a second after the last event is closed.
UNHOOK_S = 1.1


@dataclasses.dataclass
class Ratio:
    """Of the second of each pair to the first."""
    pairs: list

    @property
    def base(self):
        return statistics.median(first for first, _ in self.pairs)

    @property
    def spread(self):
        """The quartiles of the single pairs."""
        low, _, high = statistics.quantiles([second / first - 1 for first, second in self.pairs], method="inclusive")
        return f"{low:+.1%} to {high:+.1%}"

    def __str__(self):
        """The geometric mean, and its standard error."""
        logs = [math.log(second / first) for first, second in self.pairs]
        mean = math.exp(statistics.mean(logs))
        return f"{mean - 1:+.1%} ± {mean * statistics.stdev(logs) / math.sqrt(len(logs)):.1%}"


def compare(n_pairs, plain, profiled, lead_in_s=0):
    """Both return a dictionary of figures, of what follows their lead-in. Returns a `Ratio` for each key."""
    runs, unhooked_at = {plain: [], profiled: []}, time.monotonic() + UNHOOK_S
    for n in range(n_pairs):
        for measure in (plain, profiled) if n % 2 else (profiled, plain):
            if measure is plain:
                time.sleep(max(unhooked_at - lead_in_s - time.monotonic(), 0))
            runs[measure].append(measure())
            if measure is profiled:
                unhooked_at = time.monotonic() + UNHOOK_S
    return {key: Ratio([(a[key], b[key]) for a, b in zip(runs[plain], runs[profiled])]) for key in runs[plain][0]}

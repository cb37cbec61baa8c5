"""Measures profd beside perf, and prints the tables of docs/performance.md. It needs root and a quiet machine."""
import argparse
import functools
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import defaults
import events
import intrusion
import language
import managed
import many_cpus
import profilers
import queries
import runtimes
import servers
import workloads

COMPARED = ["python3", "g++", "make -j2", "PostgreSQL", "nginx", "deep stacks", "Go", "1,000 execs a second",
            "2,000 processes"]
TENFOLD = [("200 processes", "2,000 processes"), ("50 files", "500 files"), ("1,000 stacks", "10,000 stacks")]
COST_TITLES = ["--native-only, µs", "of which in BPF", "By default, µs", "of which in BPF", "Ratio"]
MIB = 1 << 20


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def table(*titles):
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


class Bench:
    def __init__(self, options, folder):
        self.build, self.folder = options.build.resolve(), folder
        self.repeats, self.n_pairs, self.seconds = options.repeats, options.pairs, options.seconds
        self.language_names = options.language or list(language.FILES)

    @functools.cached_property
    def scripts(self):
        return workloads.prepare(self.folder)

    @functools.cached_property
    def managed_folder(self):
        folder = self.folder / "managed"
        folder.mkdir()
        managed.prepare(folder)
        return folder

    def median(self, measure):
        runs = [measure() for _ in range(self.repeats)]
        medians = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        return medians | {"lost": sum(run.get("lost", 0) for run in runs)}

    def profd(self, name, length=1, **options):
        return self.median(functools.partial(
            profilers.measure_profd, self.build, self.folder, self.scripts[name], length * self.seconds, **options))

    def perf(self, name, call_graph, length=1):
        return self.median(functools.partial(
            profilers.measure_perf, self.folder, self.scripts[name], length * self.seconds, call_graph))

    def tool(self, name, *arguments):
        command = [self.build / "tests/bench" / name, *map(str, arguments)]
        return json.loads(subprocess.check_output(command, cwd=self.folder))

    def cost_cells(self, folder, watched, settle):
        a, b = (self.median(functools.partial(
            managed.sample_cost, self.build, folder, watched, settle, 2 * self.seconds, 999, options))
            for options in (["--native-only"], []))
        return [f"{a['us']:.1f}", f"{a['bpf_us']:.1f}", f"{b['us']:.1f}", f"{b['bpf_us']:.1f}",
                f"{b['us'] / a['us']:.2f}"]

    def cost(self):
        table("Measure", "Result")
        mix = self.profd("mix", 3.75, settle=1.25 * self.seconds)
        perf, brief = self.perf("mix", "dwarf", 5), self.perf("mix", "dwarf", 1.25)
        warm_us = ((perf["us"] * perf["samples"] - brief["us"] * brief["samples"])
                   / (perf["samples"] - brief["samples"]))
        for title, ours, theirs in [("CPU a sample on the mix, through to folded stacks", mix["us"], perf["us"]),
                                    (f"The same after the first {1.25 * self.seconds:.0f} s", mix["warm_us"], warm_us)]:
            row(title, f"{ours:.1f} µs, where perf with DWARF takes {theirs:.0f}: {theirs / ours:.1f} times less")
        floor_us = self.tool("floor") / 1000
        row("Time in the BPF program", f"{mix['bpf_us']:.2f} µs, {mix['bpf_us'] / floor_us:.2f} of the empty "
            f"interrupt's {floor_us:.1f}")
        usual = self.profd("mix", 2.5, hz=99, settle=2)
        later = self.profd("mix", 2.5, hz=99, settle=10 * self.seconds)
        row("Own CPU at 99 Hz, all cores busy",
            f"{usual['steady_cores'] / os.cpu_count():.3%} of the machine at first, "
            f"{later['steady_cores'] / os.cpu_count():.3%} after {10 * self.seconds:.0f} s")
        row("Wake-ups a second when idle", f"{self.profd('idle', 2.5, hz=99, settle=1)['wakeups']:.1f}")
        row("Memory on the mix", f"{usual['memory'] / MIB:.0f} MiB at 99 Hz, {mix['memory'] / MIB:.0f} MiB at 999 Hz")
        fast = self.profd("mix", hz=10000)
        row("10 kHz on every CPU",
            f"{fast['lost']} lost; {fast['samples']:.0f} kept a run, ending at {fast['hz']:.0f} Hz")
        row("Start to first sample", f"{mix['start_s']:.2f} s")
        huge = self.profd("huge binaries")
        row("First sight of node and rustc", f"{huge['lost']} lost; {huge['complete']:.1%} complete")

    def scaling(self):
        table("Ten times the", "µs a sample", "Ratio", "Memory, MiB")
        for few, many in TENFOLD:
            a, b = (self.profd(name, settle=3) for name in (few, many))
            row(f"{few} to {many}", f"{a['steady_us']:.1f} to {b['steady_us']:.1f}",
                f"{b['steady_us'] / a['steady_us']:.2f}", f"{a['memory'] / MIB:.0f} to {b['memory'] / MIB:.0f}")

    def compare(self):
        table("Workload", "profd, µs", "in BPF", "complete", "lost",
              "perf DWARF, µs", "complete", "perf -g, µs", "complete")
        for name in COMPARED:
            ours, dwarf, pointers = self.profd(name, 3), self.perf(name, "dwarf", 3), self.perf(name, "fp", 3)
            row(name, f"{ours['us']:.1f}", f"{ours['bpf_us']:.1f}", f"{ours['complete']:.2%}", str(ours["lost"]),
                f"{dwarf['us']:.0f}", f"{dwarf['complete']:.1%}",
                f"{pointers['us']:.0f}", f"{pointers['complete']:.1%}")

    def unwinders(self):
        table("Snapshots of", "Frames", "Tracker alone, µs", "Rule cache, µs", "Ratio",
              "First pass, with an empty cache")
        compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
        subprocess.run(["g++", "-E", workloads.SOURCES / "templates.cc", "-o", self.folder / "templates.ii"],
                       check=True)
        for name, command in [("python3", shlex.split(workloads.PYTHON)),
                              ("cc1plus", [compiler, "-quiet", "-O2", "templates.ii", "-o", "/dev/null"])]:
            result = self.tool("unwind", 5000, *command)
            fast, tracker = result["fast"], result["libdwfl"]
            row(name, f"{fast['frames']:.0f}", f"{tracker['ns'] / 1000:.1f}", f"{fast['ns'] / 1000:.2f}",
                f"{tracker['ns'] / fast['ns']:.0f}",
                f"{tracker['first_ns'] / 1000:.1f} and {fast['first_ns'] / 1000:.1f} µs")

    def python(self):
        table("A sample of", *COST_TITLES)
        for name in ("python3", "g++"):
            costs = [self.profd(name, settle=2, options=options) for options in (["--native-only"], [])]
            a, b = (cost["steady_us"] + cost["bpf_us"] for cost in costs)
            row(name, f"{a:.1f}", f"{costs[0]['bpf_us']:.2f}", f"{b:.1f}", f"{costs[1]['bpf_us']:.2f}", f"{b / a:.2f}")

    def py_spy(self):
        table("Python", "Samples, profd and py-spy", "Functions in either's top ten", "Largest difference",
              "in standard errors", "Runs that py-spy spoiled")
        for version, python in runtimes.PYTHONS.items():
            spoiled, n_a, n_b, shares = runtimes.compare_shares(self.build, self.folder, python, 15 * self.seconds)
            row(version, f"{n_a} and {n_b}", str(len(shares)), f"{max(abs(a - b) for a, b in shares):.2%}",
                f"{max(runtimes.standard_errors(a, b, n_a, n_b) for a, b in shares):.1f}", str(spoiled))

    def managed_stacks(self):
        table("Program", "Samples", "Complete", "Named")
        for name in ("javac", "Tomcat", "tsc", "Express"):
            managed.record(self.build, self.managed_folder, name, False, 5 * self.seconds)
            n, complete, named = managed.quality(self.build, self.managed_folder)
            row(name, f"{n:,}", f"{complete:.2%}", f"{named:.2%}")

    def managed_shares(self):
        table("Program", "Samples, profd and its own profiler", "In both top tens", "Largest difference",
              "in standard errors", "The function")
        for name in ("javac", "Tomcat", "tsc", "Express"):
            managed.record(self.build, self.managed_folder, name, True, 10 * self.seconds)
            n_a, n_b, n_common, shares = managed.compare(self.build, self.managed_folder, name)
            if name in ("tsc", "Express"):
                n_skipping = managed.compare(self.build, self.managed_folder, name, True)[2]
                n_common = f"{n_common}; {n_skipping} with V8's skip"
            function, (a, b) = max(shares.items(), key=lambda item: abs(item[1][0] - item[1][1]))
            row(name, f"{n_a:,} and {n_b:,}", str(n_common), f"{a:.1%} and {b:.1%}",
                f"{runtimes.standard_errors(a, b, n_a, n_b):.1f}", str(function))

    def managed_cost(self):
        table("A warm sample of", *COST_TITLES, "Throughput at 99 Hz")
        for name in ("Tomcat", "Express"):
            with managed.warm_server(self.managed_folder, name) as (served, server):
                costs = self.cost_cells(self.managed_folder, served, 5 * self.seconds)
                ratio, error = managed.throughput_ratio(self.build, self.managed_folder, served, server,
                                                        round(25 * self.seconds))
            row(name, *costs, f"{ratio - 1:+.2%} ± {error:.2%}")

    def language_stacks(self, has_costs=False):
        table("Program", "Samples", "Complete", "Named", *(COST_TITLES if has_costs else []))
        for name in self.language_names:
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            folder.chmod(0o755)
            for program in language.programs(name, folder):
                with language.warm(program, folder) as watched:
                    n, complete, named = language.quality(self.build, folder, program, watched, 3 * self.seconds)
                    costs = self.cost_cells(folder, watched, 2 * self.seconds) if has_costs else []
                row(program.name, f"{n:,}", f"{complete:.2%}", f"{named:.2%}", *costs)

    def languages(self):
        self.language_stacks(has_costs=True)

    def defaults(self):
        table("At 99 Hz", "Of the machine, CPU time alone", "By default", "MiB, CPU time alone", "By default")
        scripts = {name: self.scripts[name] for name in ("mix", "1,000 execs a second")} | defaults.CROWDS
        for name, script in scripts.items():
            runs = [self.median(functools.partial(
                profilers.measure_profd, self.build, self.folder, script, 2.5 * self.seconds, hz=99,
                settle=2 * self.seconds, options=options)) for options in (defaults.WITHOUT, [])]
            row(name, *(f"{run['steady_cores'] / os.cpu_count():.2%}" for run in runs),
                *(f"{run['memory'] / MIB:.0f}" for run in runs))

    def intrusion(self):
        calls = intrusion.Intrusion(self.build, self.folder, self.n_pairs or 16, self.seconds / 20)
        default = calls.under_profd(intrusion.SIDE_BAND | intrusion.PING_PONG)
        table("A call", "With no profiler", "profd", "perf record")
        for kind, perf in calls.under_perf(intrusion.SIDE_BAND).items():
            row(intrusion.SIDE_BAND[kind], f"{default[kind].base / 1000:.2f} µs", str(default[kind]), str(perf))
        table("A pipe ping-pong", "With no profiler", "By default", "With `-e off-cpu`")
        for kind, waits in calls.under_profd(intrusion.PING_PONG, ["-e", "off-cpu"]).items():
            row(intrusion.PING_PONG[kind], f"{default[kind].base / 1000:.1f} µs", str(default[kind]), str(waits))
        print(f"\nprofd lost {calls.n_lost_events:,} events of the side band.")

    def servers(self):
        table("Server", "Requests a second", "With profd", "Quartiles", "99th percentile, ms", "With profd",
              "Quartiles")
        all_servers = servers.by_name(self.folder, self.scripts, self.managed_folder, math.ceil(8 * self.seconds))
        for name, server in all_servers.items():
            ratios = servers.compare(self.build, server, self.n_pairs or 12, math.ceil(self.seconds / 2))
            rate, tail = ratios["per_s"], ratios["p99_ms"]
            row(name, f"{rate.base:,.0f}", str(rate), rate.spread, f"{tail.base:.2f}", str(tail), tail.spread)

    def heap(self):
        table("Program", "Alone", "With `-e heap`", "With heaptrack")
        for name, command in events.ALLOCATING.items():
            ours = [events.heap_ratio(self.build, self.folder, command) - 1 for _ in range(9)]
            alone, tracked = events.heaptrack_seconds(self.folder, command)
            row(name, f"{alone:.2f} s", f"{statistics.median(ours):+.1%} ({min(ours):+.1%} to {max(ours):+.1%})",
                f"{tracked / alone:.1f} times as long")

    def header(self):
        table("With profd off", "A call")
        for name, ns in events.header_ns(self.folder).items():
            row(f"`{name}`", f"{ns:.1f} ns")

    def many_cpus(self):
        table("256 CPUs at 99 Hz", "Result")
        result = many_cpus.measure(self.build, self.folder, self.managed_folder, self.scripts,
                                   math.ceil(2 * self.seconds), math.ceil(5 * self.seconds))
        row("Samples, none of them seen twice", f"{result['samples']:,}, as from {result['busy_cpus']:.0f} busy CPUs")
        row("Distinct stacks of functions in one second", f"{result['distinct']:,} in {result['distinct_of']:,}")
        row("Side-band events and other records, for each sample", f"{result['others']:.2f}")
        row("CPU without BPF's", f"{result['us']:.1f} µs a sample, or {result['cores']:.1%} of one core for 256")
        row("Complete", f"{result['complete']:.2%}")
        row("Records lost", f"{result['lost']:,}")
        row("Memory", f"{result['memory'] / MIB:.0f} MiB, and {result['ring_bytes'] / MIB:.0f} of rings")

    def queries(self):
        table("Report", "Samples", "Seconds", "CPU a sample, µs", "profctl, MiB", "More in the daemon, MiB")
        for cells in queries.rows(self.build, self.folder, self.scripts["mix"], self.median):
            row(*cells)


def main():
    parts = ["cost", "defaults", "scaling", "compare", "intrusion", "servers", "unwinders", "python", "py_spy",
             "managed_stacks", "managed_shares", "managed_cost", "languages", "many_cpus", "heap", "header",
             "queries"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of {', '.join(parts)}, or language_stacks")
    parser.add_argument("--language", action="append", choices=language.FILES, help="leave out the other languages")
    parser.add_argument("--repeats", type=int, default=3, help="of a run whose median is taken")
    parser.add_argument("--pairs", type=int, help="of runs with and without a profiler, in intrusion and servers")
    parser.add_argument("--seconds", type=float, default=4, help="of a short run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="profd-bench.") as folder:
        os.chmod(folder, 0o755)
        bench = Bench(options, Path(folder))
        for part in options.parts:
            started = time.monotonic()
            getattr(bench, part)()
            print(f"{part} took {time.monotonic() - started:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()

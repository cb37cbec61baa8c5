"""What the events beside CPU time cost the programs that they watch. Prints the tables of docs/events.md."""
import argparse
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from bench import row, table
from workloads import ROOT, SOURCES

SQL = ROOT / "tests/system/programs/allocates.sql"
PARSE = "import ast, inspect, argparse; s = inspect.getsource(argparse); [ast.dump(ast.parse(s)) for _ in range(25)]"
ALLOCATING = {
    "sqlite3": ["sqlite3", ":memory:", *[f".read '{SQL}'"] * 5],
    "python3, PYTHONMALLOC=malloc": ["env", "PYTHONMALLOC=malloc", "/usr/bin/python3", "-c", PARSE],
}


def last_number(command):
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
    return float([line for line in output.splitlines() if line.startswith("=")][-1][1:])


def timed(command):
    """From inside, so that a profiler's own start and end are left out."""
    return ["bash", "-c", 'TIMEFORMAT==%R; { time "$@" >/dev/null; } 2>&1', "-", *command]


def compare(repeats, plain, watched):
    """The fastest plain run, and the fastest watched run's ratio to it. A VM's neighbours only ever add time."""
    runs = [(last_number(plain), last_number(watched)) for _ in range(repeats)]
    base, with_profiler = map(min, zip(*runs))
    return base, with_profiler / base


def side_by_side(command):
    """Prints CPU times without and with the preloaded library. They share a CPU, and so its changing speed."""
    script = """run() { TIMEFORMAT="=$1 %U %S"; time env "${@:2}" >/dev/null; }
                run plain -u LD_PRELOAD "$@" & run watched "$@" & wait"""
    return ["taskset", "-c", str(max(os.sched_getaffinity(0))), "bash", "-c", script, "-", *command]


class Events:
    def __init__(self, build, folder, repeats):
        self.build, self.folder, self.repeats = build, folder, repeats
        self.program = folder / "events"
        subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}/include", "-o", self.program, SOURCES / "events.c"],
                       check=True)

    def recorded(self, event, command):
        return [self.build / "profctl", "record", "-e", event, "-o", self.folder / "out.profd", "--", *command]

    def waits(self):
        table("Pipe ping-pong", "Round trip", "With CPU sampling alone", "With `-e off-cpu`")
        cpus = sorted(os.sched_getaffinity(0))
        for name, rounds, pair in [("On one CPU", 30000, cpus[-1:] * 2), ("Across two", 15000, [cpus[0], cpus[-1]])]:
            command = ["sh", "-c", 'printf =; exec "$@"', "-", self.program, "pingpong", rounds, *pair]
            _, sampled = compare(self.repeats, command, self.recorded("cpu", command))
            round_ns, ratio = compare(self.repeats, command, self.recorded("off-cpu", command))
            row(name, f"{round_ns / 1000:.1f} µs", f"{sampled - 1:+.1%}", f"{ratio - 1:+.1%}")

    def header(self):
        table("With profd off", "A call")
        runs = [subprocess.check_output([self.program, "header"]).split() for _ in range(3)]
        for name, times in zip(["`profd_tracepoint`", "`profd_set_label`"], zip(*runs)):
            row(name, f"{statistics.median(map(float, times)):.1f} ns")

    def heap_ratio(self, command):
        both = self.recorded("heap", side_by_side(command))
        output = subprocess.run(both, check=True, capture_output=True, text=True)
        seconds = {name: float(user) + float(system)
                   for name, user, system in re.findall(r"^=(\w+) (\S+) (\S+)$", output.stderr, re.M)}
        return seconds["watched"] / seconds["plain"]

    def heap(self):
        table("Program", "Alone", "With `-e heap`", "With heaptrack")
        for name, command in ALLOCATING.items():
            ours = [self.heap_ratio(command) - 1 for _ in range(9)]
            # heaptrack follows no exec, so it cannot have `env` or the timer before the program.
            wrapper, program = (command[:2], command[2:]) if command[0] == "env" else ([], command)
            tracked = [*wrapper, "heaptrack", "-o", self.folder / "heaptrack", *program]
            seconds, theirs = compare(3, timed(command), timed(tracked))
            row(name, f"{seconds:.2f} s", f"{statistics.median(ours):+.1%} ({min(ours):+.1%} to {max(ours):+.1%})",
                f"{theirs:.1f} times as long")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("parts", nargs="*", default=["waits", "header", "heap"], help="any of waits, header, heap")
    parser.add_argument("--repeats", type=int, default=41, help="of the ping-pong")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="profd-bench.") as folder:
        events = Events(options.build.resolve(), Path(folder), options.repeats)
        for part in options.parts:
            getattr(events, part)()


if __name__ == "__main__":
    main()

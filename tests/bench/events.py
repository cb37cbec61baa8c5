"""What the heap's events and <profd.h> cost the programs that they watch, for docs/events.md."""
import os
import re
import statistics
import subprocess

import workloads

SQL = workloads.ROOT / "tests/system/programs/allocates.sql"
PARSE = "import ast, inspect, argparse; s = inspect.getsource(argparse); [ast.dump(ast.parse(s)) for _ in range(25)]"
ALLOCATING = {
    "sqlite3": ["sqlite3", ":memory:", *[f".read '{SQL}'"] * 5],
    "python3, PYTHONMALLOC=malloc": ["env", "PYTHONMALLOC=malloc", "/usr/bin/python3", "-c", PARSE],
}


def header_ns(folder):
    program = workloads.build_program(folder, "header")
    runs = [map(float, subprocess.check_output([program]).split()) for _ in range(3)]
    return dict(zip(["profd_tracepoint", "profd_set_label"], map(statistics.median, zip(*runs))))


def heap_ratio(build, folder, command):
    """CPU time with the preloaded library over that without. Both share a CPU, and so its changing speed."""
    script = """run() { TIMEFORMAT="=$1 %U %S"; time env "${@:2}" >/dev/null; }
                run plain -u LD_PRELOAD "$@" & run watched "$@" & wait"""
    both = ["taskset", "-c", str(max(os.sched_getaffinity(0))), "bash", "-c", script, "-", *command]
    output = subprocess.run([build / "profctl", "record", "-e", "heap", "-o", folder / "out.profd", "--", *both],
                            check=True, capture_output=True, text=True)
    seconds = {name: float(user) + float(system)
               for name, user, system in re.findall(r"^=(\w+) (\S+) (\S+)$", output.stderr, re.M)}
    return seconds["watched"] / seconds["plain"]


def wall_seconds(command):
    timed = ["bash", "-c", 'TIMEFORMAT=%R; { time "$@" >/dev/null; } 2>&1', "-", *command]
    return float(subprocess.check_output(timed).split()[-1])


def heaptrack_seconds(folder, command):
    """The fastest run alone, and the fastest under heaptrack. A VM's neighbours only ever add time."""
    # heaptrack follows no exec, so it cannot have `env` before the program.
    wrapper, program = (command[:2], command[2:]) if command[0] == "env" else ([], command)
    tracked = [*wrapper, "heaptrack", "-o", folder / "heaptrack", *program]
    return map(min, zip(*[(wall_seconds(command), wall_seconds(tracked)) for _ in range(3)]))

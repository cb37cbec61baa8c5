"""What the daemon's defaults add to sampling CPU time alone."""
import os
import statistics
import subprocess
import time

import profilers
from workloads import SOURCES

# The measures cannot be turned off, so they are on both sides.
WITHOUT = ["--no-starts", "--no-memory-growth", "--no-looks"]

CROWDS = {
    "10,000 threads": """exec /usr/bin/python3 -c 'import threading
threading.stack_size(1 << 16)
never = threading.Event()
for _ in range(10000): threading.Thread(target=never.wait).start()'""",
    "2,000 units": """top=$(findmnt -n -f -t cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)
        for n in {1..2000}; do
            mkdir "$top/$n.service"
            (echo 0 >"$top/$n.service/cgroup.procs"; exec sleep 1d) &
        done; wait""",
}


def ping_pong_ratios(build, folder, n_pairs):
    """A round trip on one CPU under a default daemon over that under one without, in pairs of runs."""
    program, cpu = folder / "events", max(os.sched_getaffinity(0))
    subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", f"-I{SOURCES.parents[2]}/include", "-o", program,
                    SOURCES / "events.c"], check=True)

    def round_trip_ns(options):
        with profilers.Cgroup() as own, profilers.Cgroup() as watched:
            daemon = profilers.Daemon(build, folder, own, watched, 99, options)
            time.sleep(0.2)
            output = subprocess.check_output(watched.command(program, "pingpong", 150000, cpu, cpu), text=True)
            daemon.stop()
            return float(output)

    ratios = [round_trip_ns([]) / round_trip_ns(WITHOUT) for _ in range(n_pairs)]
    return statistics.mean(ratios), statistics.stdev(ratios) / n_pairs ** 0.5

"""A varied host of 256 busy CPUs, as the worker sees it. profd/many_cpus.c says how."""
import json
import os
import subprocess
import time
from pathlib import Path

import managed
import profilers
import servers

N_CPUS, HZ = 256, 99
LAG_S = 3  # until the last copy has begun


def together(parts):
    """Of (niceness, script). What has many threads is nicer, so that each program gets a like share."""
    return " ".join(f"(renice -n {nice} $BASHPID; {script}) &" for nice, script in parts) + " wait"


def variety(daemon):
    """The distinct stacks of functions in one second, and its samples. A longer answer would be folded."""
    counts = [n for *_, n in profilers.folded_stacks(daemon.export("-S", "-5s", "-U", "-4s"))]
    return len(counts), sum(counts)


def measure(build, folder, managed_folder, scripts, settle, seconds):
    """Tomcat, Go and Python are each one large process: a copy would need its own reader, or its own definitions."""
    tomcat = servers.tomcat(managed_folder, 2 * settle)
    tomcat.script = together([(6, tomcat.script)])
    older = together([(0, scripts["python3"]), (6, scripts["Go"])])
    copied = together([(0, scripts["g++"]), (3, scripts["make -j2"]), (5, scripts["PostgreSQL"]), (3, scripts["nginx"]),
                       (0, f"{managed.wrk(tomcat.port)} -d9999")])
    with profilers.Cgroup() as own, profilers.Cgroup() as apart, profilers.Cgroup() as watched, \
            servers.warm(tomcat, watched), profilers.running(watched, older, folder):
        time.sleep(0.5)
        daemon = profilers.Daemon(build, folder, own, watched, HZ * (N_CPUS // os.cpu_count()), [],
                                  "tests/bench/profd/many_cpus", subprocess.PIPE)
        counts = map(json.loads, daemon.process.stdout)
        relay = next(counts)["pid"]
        (apart.path / "cgroup.procs").write_text(str(relay))
        os.setpriority(os.PRIO_PROCESS, relay, -20)
        # On the large machine the worker would share a CPU with one thread, and here it is with many.
        for thread in (own.path / "cgroup.threads").read_text().split():
            os.setpriority(os.PRIO_PROCESS, int(thread), -10)

        def read_after(n_seconds):
            *_, last = (next(counts) for _ in range(n_seconds))
            return last | {"s": time.monotonic(), "cpu_us": own.cpu_us()}

        with profilers.running(watched, copied, folder):
            before, after = read_after(LAG_S + settle), read_after(seconds)
            memory = profilers.field_sum((Path(f"/proc/{pid}/status") for pid in own.pids()), "RssAnon") * 1024
            samples = daemon.status()["samples"]
        n_distinct, n_of = variety(daemon)
        daemon.stop()
    change = {key: after[key] - before[key] for key in after}
    us = change["cpu_us"] / change["ticks"]
    return {"samples": change["ticks"], "busy_cpus": change["ticks"] / change["s"] / HZ, "us": us,
            "cores": us * N_CPUS * HZ / 1e6, "others": (change["events"] + change["others"]) / change["ticks"],
            "distinct": n_distinct, "distinct_of": n_of, "complete": samples["complete"] / samples["kept"],
            "lost": samples["lost"] + after["dropped"], "memory": memory, "ring_bytes": after["ring_bytes"]}

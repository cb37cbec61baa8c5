"""What the clients of a server feel of a default profd: throughput, and the 99th percentile of latency."""
import contextlib
import dataclasses
import re
import statistics
import subprocess
import time
import typing
from pathlib import Path

import managed
import pairs
import profilers
import workloads

# Under load and not measured, in which a new profd loads the server's tables.
LEAD_IN_S = 1


@dataclasses.dataclass
class Server:
    folder: Path
    script: str
    port: int
    load: typing.Callable  # takes a function that runs a client's script, and whole seconds
    warm_up_s: int


def pgbench_load(folder):
    def load(run, seconds):
        output = run(f"{workloads.pgbench()} -n -S -c 8 -T {seconds} -l --log-prefix latencies")
        [log] = folder.glob("latencies.*")
        latencies_us = [int(line.split()[2]) for line in log.read_text().splitlines()]
        log.unlink()
        return {"per_s": float(re.search(r"^tps = (\S+)", output, re.M)[1]),
                "p99_ms": statistics.quantiles(latencies_us, n=100)[-1] / 1000}
    return load


def wrk_load(command):
    def load(run, seconds):
        output = run(f"{command} --latency -d{seconds}")
        if "Non-2xx" in output:
            raise SystemExit(output)
        number, unit = re.search(r"99%\s+([\d.]+)(\w+)", output).groups()
        return {"per_s": float(re.search(r"Requests/sec:\s+(\S+)", output)[1]),
                "p99_ms": float(number) * {"us": 0.001, "ms": 1, "s": 1000}[unit]}
    return load


def tomcat(folder, warm_up_s):
    port = workloads.free_port()
    return Server(folder, managed.server_script("Tomcat", port), port, wrk_load(managed.wrk(port)), warm_up_s)


def by_name(folder, scripts, managed_folder, java_warm_up_s):
    return {
        "PostgreSQL": Server(folder, scripts["idle PostgreSQL"], workloads.port("database"), pgbench_load(folder), 2),
        "nginx": Server(folder, scripts["idle nginx"], workloads.port("web"), wrk_load(workloads.wrk()), 1),
        "Tomcat": tomcat(managed_folder, java_warm_up_s),
    }


@contextlib.contextmanager
def warm(server, cgroup):
    """Yields a function that loads it for some seconds, and returns the figures. The client joins `cgroup`."""
    def run(script):
        return subprocess.check_output(cgroup.command("bash", "-c", script), cwd=server.folder, text=True)

    with profilers.running(cgroup, server.script, server.folder):
        workloads.await_port(server.port)
        # PostgreSQL listens a moment before it lets anyone in.
        time.sleep(0.5)
        server.load(run, server.warm_up_s)
        yield lambda seconds: server.load(run, seconds)


def compare(build, server, n_pairs, seconds):
    """Returns a `pairs.Ratio` for each figure. The client is sampled too, as it would be on a whole machine."""
    def plain():
        load(LEAD_IN_S)
        return load(seconds)

    def profiled():
        with profilers.default_daemon(build, server.folder, watched, 0):
            return plain()

    with profilers.Cgroup() as watched, warm(server, watched) as load:
        return pairs.compare(n_pairs, plain, profiled, LEAD_IN_S)

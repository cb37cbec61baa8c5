"""Runs one profiler on one workload. Each has a cgroup of its own, which tells its CPU time."""
import collections
import contextlib
import ctypes
import json
import os
import re
import shlex
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
ROOTS = re.compile(r"_start|_dl_start_user|_*clone3?|__libc_start_\S+|start_thread"
                   r"|runtime\.(goexit|mstart|rt0_go|mcall|morestack)(\.abi0)?")
WITHOUT_USER_STACK = {"do_exit", "bprm_execve"}


class Cgroup:
    def __enter__(self):
        mount = subprocess.check_output("findmnt -n -f -t cgroup2 -o TARGET".split(), text=True).strip()
        own = re.search(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
        self.path = Path(tempfile.mkdtemp(prefix="profd-bench.", dir=mount + own))
        return self

    def __exit__(self, *_):
        self.kill()
        for directory, _, _ in os.walk(self.path, topdown=False):
            os.rmdir(directory)

    def kill(self):
        (self.path / "cgroup.kill").write_text("1")
        while "populated 1" in (self.path / "cgroup.events").read_text():
            time.sleep(0.01)

    def command(self, *arguments):
        return ["sh", "-c", f'echo 0 >{shlex.quote(str(self.path))}/cgroup.procs; exec "$@"', "-", *map(str, arguments)]

    def pids(self):
        return (self.path / "cgroup.procs").read_text().split()

    def cpu_us(self):
        return int((self.path / "cpu.stat").read_text().split()[1])


@contextlib.contextmanager
def bpf_timing():
    """Has the kernel time every BPF program on the machine, which slows them."""
    system_call, enable_stats = 321, 32
    descriptor = ctypes.CDLL(None).syscall(system_call, enable_stats, ctypes.byref(ctypes.c_uint(0)), 4)
    if descriptor < 0:
        raise SystemExit("bench: cannot time BPF programs; it needs root")
    try:
        yield
    finally:
        os.close(descriptor)


def field_sum(paths, name):
    return sum(int(number) for path in paths for number in re.findall(rf"^{name}:\s*(\d+)", path.read_text(), re.M))


class Daemon:
    def __init__(self, build, folder, own, watched, hz, options, program="profd", stdout=None):
        self.own, self.state = own, Path(tempfile.mkdtemp(dir=folder))
        self.profctl = [build / "profctl", "--socket", self.state / "socket"]
        started = time.monotonic()
        self.process = subprocess.Popen(own.command(
            build / program, "--config", "/dev/null", "--socket", self.state / "socket", "--state-dir", self.state,
            "--cgroup", watched.path, *(["-F", hz, "--cpu-budget", 100] if hz else []), *options),
            stdout=stdout, stderr=subprocess.PIPE, text=True)
        line = self.process.stderr.readline()
        if "sampling" not in line:
            raise SystemExit(line)
        self.start_s = time.monotonic() - started
        children = subprocess.check_output(["pgrep", "-P", str(self.process.pid)])
        self.pids = [self.process.pid, *map(int, children.split())]

    def status(self):
        return json.loads(subprocess.check_output([*self.profctl, "status", "--json"]))

    def export(self, *selectors):
        """Folded stacks. The client's time counts as the daemon's."""
        path = self.state / "out.folded"
        subprocess.run(self.own.command(*self.profctl, "export", "--no-inline", "-o", path, *selectors), check=True,
                       **QUIET)
        return path.read_text(errors="replace")

    def bpf_ns(self):
        """An iterator runs in the daemon's own thread, whose time is counted already."""
        infos = [dict(re.findall(r"^(\w+):\s*(.*)", path.read_text(), re.M))
                 for path in Path(f"/proc/{self.process.pid}/fdinfo").iterdir()]
        iterators = {info["prog_id"] for info in infos if info.get("link_type") == "iter"}
        return sum(int(info["run_time_ns"]) for info in infos
                   if "run_time_ns" in info and info["prog_id"] not in iterators)

    def wakeups(self):
        return field_sum((path for pid in self.pids for path in Path(f"/proc/{pid}/task").glob("*/status")),
                         "voluntary_ctxt_switches")

    def memory_bytes(self, status):
        """All resident pages but the rings' two mappings, then the rings and maps once."""
        resident = 0
        for pid in self.pids:
            for block in re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text()):
                if "anon_inode:" not in block.split("\n")[0]:
                    resident += int(re.search(r"^Rss:\s*(\d+)", block, re.M)[1]) * 1024
        maps = sum(size for path in Path(f"/proc/{self.process.pid}/fdinfo").iterdir()
                   if "map_type:\t27\n" not in path.read_text() for size in [field_sum([path], "memlock")])
        return resident + maps + status["cost"]["ring_bytes"]

    def stop(self):
        self.process.terminate()
        self.process.communicate()


@contextlib.contextmanager
def default_daemon(build, folder, watched, settle, options=()):
    """For measuring the watched programs, and not the daemon."""
    with Cgroup() as own:
        daemon = Daemon(build, folder, own, watched, None, options)
        time.sleep(settle)
        yield daemon
        if daemon.bpf_ns():
            warnings.warn("something else has the kernel time BPF programs, which makes profd seem dearer")
        daemon.stop()


@contextlib.contextmanager
def running(cgroup, script, folder):
    process = subprocess.Popen(cgroup.command("bash", "-c", script), cwd=folder, **QUIET)
    yield
    cgroup.kill()
    process.wait()


def is_complete(user, kernel):
    """The one rule for both profilers. Each argument is a list of names, the outermost first.

    A root of a stripped program has no name, so the frame within it may show it. Nobody misses what lies outside
    libc's start-up code, where perf often stops. Only a process that is between programs may have no user frames.
    """
    return any(map(ROOTS.fullmatch, user[:2])) if user else not WITHOUT_USER_STACK.isdisjoint(kernel)


def complete_share(stacks):
    """Of (user frames, kernel frames, samples)."""
    counts = collections.Counter()
    for user, kernel, n in stacks:
        counts[is_complete(user, kernel)] += n
    return counts[True] / max(counts.total(), 1)


def folded_stacks(text):
    """Without profd's own verdict on them."""
    for line in text.splitlines():
        stack, n = line.rsplit(" ", 1)
        frames = [frame for frame in stack.split(";")[1:] if frame != "[truncated]"]
        yield ([frame for frame in frames if not frame.endswith("_[k]")],
               [frame.removesuffix("_[k]") for frame in frames if frame.endswith("_[k]")], int(n))


def perf_stacks(samples):
    for sample, n in collections.Counter(samples).items():
        user, kernel = [], []
        for line in reversed(sample.strip().splitlines()):
            address, name = line.split(None, 1)
            # perf ends a walk that has failed with an address of all ones.
            if address != "f" * 16:
                (kernel if len(address) == 16 and address.startswith("ffff") else user).append(name)
        yield user, kernel, n


@bpf_timing()
def measure_profd(build, folder, script, seconds, hz=999, settle=0, options=()):
    """With `settle`, `steady_*` leave out the first seconds, in which files are loaded.

    `us` is everything from start to stop for each sample, and `warm_us` is the steady state's with the query.
    """
    with Cgroup() as own, Cgroup() as watched:
        daemon = Daemon(build, folder, own, watched, hz, options)
        time.sleep(0.5)
        with running(watched, script, folder):
            time.sleep(settle)
            # The program also runs for ticks that are out of scope, so its runs are not samples.
            taken_before = daemon.status()["samples"]["taken"]
            before = (own.cpu_us(), daemon.bpf_ns(), daemon.wakeups())
            time.sleep(seconds)
            after = (own.cpu_us(), daemon.bpf_ns(), daemon.wakeups())
            status = daemon.status()
            memory, steady_n = daemon.memory_bytes(status), status["samples"]["taken"] - taken_before
        steady_us, steady_bpf_ns, wakeups = (b - a for a, b in zip(before, after))
        status = daemon.status()
        unasked_us = own.cpu_us()
        folded = daemon.export("-S", "-1h")
        query_us, bpf_ns = own.cpu_us() - unasked_us, daemon.bpf_ns()
        daemon.stop()
        samples = status["samples"]
        n = max(samples["kept"], 1)
        return {"samples": samples["kept"], "lost": samples["lost"], "complete": complete_share(folded_stacks(folded)),
                "us": own.cpu_us() / n,
                "warm_us": (unasked_us - before[0]) / max(samples["taken"] - taken_before, 1) + query_us / n,
                "bpf_us": bpf_ns / 1000 / max(samples["taken"], 1), "start_s": daemon.start_s, "memory": memory,
                "steady_us": steady_us / max(steady_n, 1), "wakeups": wakeups / seconds,
                "steady_cores": (steady_us + steady_bpf_ns / 1000) / 1e6 / seconds,
                "disk": (daemon.state / "history.db").stat().st_size / n, "hz": status["rate"]["current_hz"]}


def measure_perf(folder, script, seconds, call_graph):
    data, text = folder / "perf.data", folder / "perf.txt"
    with Cgroup() as own, Cgroup() as watched:
        perf = subprocess.Popen(own.command(
            "perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", 999, "-m", "4M", "--call-graph", call_graph,
            "-o", data, "--", *watched.command("bash", "-c", script)), cwd=folder, **QUIET)
        while "populated 1" not in (watched.path / "cgroup.events").read_text():
            time.sleep(0.01)
        time.sleep(seconds)
        watched.kill()
        perf.wait()
        with text.open("w") as out:
            command = own.command("perf", "script", "-i", data, "--no-inline", "--max-stack", 2048, "-F", "ip,sym")
            subprocess.run(command, stdout=out, stderr=subprocess.DEVNULL, check=True)
        samples = [sample for sample in text.read_text(errors="replace").split("\n\n") if sample.strip()]
        n = max(len(samples), 1)
        result = {"samples": len(samples), "us": own.cpu_us() / n, "disk": data.stat().st_size / n,
                  "complete": complete_share(perf_stacks(samples))}
        data.unlink()
        return result

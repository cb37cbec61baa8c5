"""Runs one profiler on one workload. Each has a cgroup of its own, which tells its CPU time."""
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
# perf often stops in libc's start-up code, a frame or two short. Nobody misses those, so they count as roots.
ROOTS = re.compile(r"_start|_dl_start_user|_*clone3?|__libc_start_\S+|start_thread"
                   r"|runtime\.(goexit|mstart|rt0_go|mcall)(\.abi0)?")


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
    def __init__(self, build, folder, own, watched, hz, options):
        self.state = Path(tempfile.mkdtemp(dir=folder))
        self.profctl = [build / "profctl", "--socket", self.state / "socket"]
        started = time.monotonic()
        self.process = subprocess.Popen(own.command(
            build / "profd", "--config", "/dev/null", "--socket", self.state / "socket", "--state-dir", self.state,
            "--cgroup", watched.path, *(["-F", hz, "--cpu-budget", 100] if hz else []), *options),
            stderr=subprocess.PIPE, text=True)
        line = self.process.stderr.readline()
        if "sampling" not in line:
            raise SystemExit(line)
        self.start_s = time.monotonic() - started
        children = subprocess.check_output(["pgrep", "-P", str(self.process.pid)])
        self.pids = [self.process.pid, *map(int, children.split())]

    def status(self):
        return json.loads(subprocess.check_output([*self.profctl, "status", "--json"]))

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


@bpf_timing()
def measure_profd(build, folder, script, seconds, hz=999, settle=0, options=()):
    """With `settle`, `steady_*` leave out the first seconds, in which files are loaded."""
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
        subprocess.run(own.command(*daemon.profctl, "export", "--format", "folded", "--no-inline", "-S", "-1h"),
                       **QUIET)
        bpf_ns = daemon.bpf_ns()
        daemon.stop()
        samples = status["samples"]
        n = max(samples["kept"], 1)
        return {"samples": samples["kept"], "lost": samples["lost"], "complete": samples["complete"] / n,
                "us": own.cpu_us() / n,
                "bpf_us": bpf_ns / 1000 / max(samples["taken"], 1), "start_s": daemon.start_s, "memory": memory,
                "steady_us": steady_us / max(steady_n, 1), "wakeups": wakeups / seconds,
                "steady_cores": (steady_us + steady_bpf_ns / 1000) / 1e6 / seconds,
                "disk": (daemon.state / "history.db").stat().st_size / n, "hz": status["rate"]["current_hz"]}


def is_complete(sample):
    """The outermost user frame is a root, or there is none."""
    frames = [line.split(None, 1) for line in sample.strip().splitlines()]
    user = [name for address, name in frames if not (len(address) == 16 and address.startswith("ffff"))]
    return not user or bool(ROOTS.fullmatch(user[-1]))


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
                  "complete": sum(map(is_complete, samples)) / n}
        data.unlink()
        return result

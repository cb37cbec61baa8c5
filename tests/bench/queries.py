"""Times reports, on a recording and through a daemon that has the same samples as its history."""
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import profilers

MIB = 1 << 20
# Beyond a million, the daemon would answer from summaries.
MAX_SAMPLES = 990_000
EXPORT = ["export", "--format", "folded", "--no-inline"]


def record(build, folder, script, hz, seconds):
    path = folder / f"queries-{hz}.profd"
    subprocess.run([build / "profctl", "record", "-F", str(hz), "-o", path, "--", "timeout", str(seconds),
                    "bash", "-c", script], cwd=folder, **profilers.QUIET)
    return path


def choose_range(build, recording):
    """The selectors for as much of `recording` as is read exactly, and how many samples that is."""
    def summarize(*selectors):
        command = [build / "profctl", "top", "--by", "comm", "--json", "-i", recording, *selectors]
        return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["summary"]

    whole = summary = summarize()
    start_ns = whole["start_ns"]
    for _ in range(3):
        end_ns = min(start_ns + (summary["end_ns"] - start_ns) * MAX_SAMPLES / summary["samples"], whole["end_ns"])
        selectors = ["-S", f"@{start_ns / 1e9:.3f}", "-U", f"@{end_ns / 1e9:.3f}"]
        summary = summarize(*selectors)
    return selectors, summary["samples"]


def run(command):
    """Its CPU time and its peak take in its children, which read the debug files."""
    started = time.monotonic()
    with tempfile.NamedTemporaryFile("r") as peak_kib:
        # A child of this process would begin with this one's peak.
        process = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", peak_kib.name, *command], **profilers.QUIET)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise SystemExit(f"bench: {' '.join(map(str, command))} failed")
        return {"seconds": time.monotonic() - started, "cpu_us": (usage.ru_utime + usage.ru_stime) * 1e6,
                "peak": int(peak_kib.read()) * 1024, "daemon_peak": 0}


@contextlib.contextmanager
def serving(build, folder, recording):
    """Yields a function that runs a verb through a daemon, and adds what that has cost the daemon."""
    state = Path(tempfile.mkdtemp(dir=folder))
    shutil.copy(recording, state / "history.db")
    with profilers.Cgroup() as own, profilers.Cgroup() as watched:
        daemon = profilers.Daemon(build, folder, own, watched, 0, ["--state-dir", state])
        statuses = [Path(f"/proc/{pid}/status") for pid in daemon.pids]

        def ask(arguments):
            for pid in daemon.pids:
                Path(f"/proc/{pid}/clear_refs").write_text("5")
            resident_kib, cpu_us = profilers.field_sum(statuses, "VmRSS"), own.cpu_us()
            cost = run([*daemon.profctl, *arguments])
            return cost | {"cpu_us": cost["cpu_us"] + own.cpu_us() - cpu_us,
                           "daemon_peak": (profilers.field_sum(statuses, "VmHWM") - resident_kib) * 1024}

        # It summarises the history at its first write.
        time.sleep(12)
        yield ask
        daemon.stop()


def rows(build, folder, script, median):
    for verb, hz, seconds in (["top"], 10000, 50), (EXPORT, 999, 20):
        recording = record(build, folder, script, hz, seconds)
        selectors, n = choose_range(build, recording)
        arguments = [*verb, *selectors]
        costs = {"a file": median(lambda: run([build / "profctl", *arguments, "-i", recording]))}
        with serving(build, folder, recording) as ask:
            costs["the daemon"] = median(lambda: ask(arguments))
        for source, cost in costs.items():
            yield (f"`{' '.join(verb)}`, from {source}", f"{n:,}", f"{cost['seconds']:.3f}",
                   f"{cost['cpu_us'] / n:.2f}", f"{cost['peak'] / MIB:.0f}", f"{cost['daemon_peak'] / MIB:.0f}")

"""What a profiler costs a program that does nothing but what the profiler hears of."""
import subprocess

import pairs
import profilers
import workloads

SIDE_BAND = {"mprotect": "mprotect to writable and back to executable", "rename": "A thread's new name"}
PING_PONG = {"one-cpu": "On one CPU", "two-cpus": "Across two"}
PERF = "perf record -q -N -B --no-bpf-event -e cpu-clock -F 99 --call-graph dwarf -o perf.data --".split()


class Intrusion:
    """Each comparison returns a `pairs.Ratio` of the nanoseconds for each kind of call."""

    def __init__(self, build, folder, n_pairs, seconds):
        self.build, self.folder, self.n_pairs, self.seconds = build, folder, n_pairs, seconds
        self.n_lost_events = 0  # which would make profd seem cheaper
        self.program = workloads.build_program(folder, "calls")

    def run(self, cgroup, kinds, wrapper=()):
        output = subprocess.check_output(cgroup.command(*wrapper, self.program, self.seconds, *kinds), cwd=self.folder)
        return dict(zip(kinds, map(float, output.split())))

    def under_profd(self, kinds, options=()):
        def profiled():
            with profilers.default_daemon(self.build, self.folder, watched, 0.2, options) as daemon:
                times = self.run(watched, kinds)
                self.n_lost_events += daemon.status()["tables"]["lost_side_band_events"]
            return times

        with profilers.Cgroup() as watched:
            return pairs.compare(self.n_pairs, lambda: self.run(watched, kinds), profiled)

    def under_perf(self, kinds):
        with profilers.Cgroup() as watched:
            return pairs.compare(self.n_pairs, lambda: self.run(watched, kinds), lambda: self.run(watched, kinds, PERF))

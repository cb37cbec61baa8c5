"""Real Java and Node programs: what their samples cost, and whether their own profilers see what profd sees."""
import collections
import contextlib
import json
import math
import re
import shlex
import signal
import statistics
import subprocess
import time
from pathlib import Path

import profilers
import workloads

MODULES = workloads.ROOT / ".deps/bench-modules/node_modules"
TOMCAT = ":".join(f"/usr/share/java/tomcat10-{name}.jar" for name in ("embed-core", "annotations-api"))
FLIGHT_RECORDER = "-XX:StartFlightRecording=filename=theirs.jfr,jdk.ExecutionSample#period=1ms"
CPU_PROF = "--cpu-prof --cpu-prof-name=theirs.cpuprofile"
FUNCTION = re.compile(r"(.*) \((?:.*/)?([^/]*)\)")
MANAGED_FRAME = re.compile(r"\.(java|js)\)$|\$\$Lambda|LambdaForm| \((node:)?[a-z_]+\)$")
UNREAD = {"memory-unread", "unknown-version", "names-unreachable", "frames-unread", "no-jit-map", "jit-map-too-large"}
WARM_UP_S = 45


def prepare(folder):
    workloads.shell(f"""
        javac -cp {TOMCAT} -d classes {shlex.quote(str(workloads.SOURCES))}/Shop.java 2>/dev/null
        unzip -q "$(dirname "$(realpath "$(command -v javac)")")/../lib/src.zip" 'java.xml/*'
        find java.xml -name '*.java' ! -name module-info.java >java-files
        cp -r {shlex.quote(str(MODULES))} {shlex.quote(str(workloads.SOURCES))}/shop.js .
    """, folder)


def server_script(name, port, flags=""):
    if name == "Tomcat":
        return f"exec java {flags} -cp {TOMCAT}:classes Shop {port}"
    return f"exec node {flags} shop.js {port}"


def wrk(port):
    return f"wrk -t1 -c16 'http://127.0.0.1:{port}/search?q=a'"


def compiler_script(name, has_own_profiler):
    if name == "javac":
        flags = f"-J{FLIGHT_RECORDER}" if has_own_profiler else ""
        return f"javac {flags} -nowarn --patch-module java.xml=java.xml -d xml-classes @java-files"
    return (f"node {CPU_PROF if has_own_profiler else ''} node_modules/typescript/lib/tsc.js --noEmit --allowJs"
            " --checkJs --target es2020 --moduleResolution node node_modules/typescript/lib/tsc.js")


@contextlib.contextmanager
def warm_server(folder, name, flags="", port=None, script=None):
    """Yields the server's cgroup and process, under a load from another cgroup."""
    port = port or workloads.free_port()
    load = f"until {wrk(port)} -d9999; do sleep 0.2; done"
    with profilers.Cgroup() as served, profilers.Cgroup() as clients:
        server = subprocess.Popen(served.command("bash", "-c", script or server_script(name, port, flags)),
                                  cwd=folder, **profilers.QUIET)
        with profilers.running(clients, load, folder):
            time.sleep(WARM_UP_S)
            yield served, server
        server.terminate()
        server.wait()


@profilers.bpf_timing()
def sample_cost(build, folder, served, settle, seconds, hz, options=()):
    """Microseconds a sample: in BPF, and in all of profd's processes, the reader included."""
    with profilers.Cgroup() as own:
        daemon = profilers.Daemon(build, folder, own, served, hz, options)
        time.sleep(settle)
        before = (daemon.status()["samples"]["taken"], own.cpu_us(), daemon.bpf_ns() / 1000)
        time.sleep(seconds)
        user_us, bpf_us = own.cpu_us() - before[1], daemon.bpf_ns() / 1000 - before[2]
        n = daemon.status()["samples"]["taken"] - before[0]
        daemon.stop()
    return {"us": (user_us + bpf_us) / n, "bpf_us": bpf_us / n}


def throughput_ratio(build, folder, served, server, n_pairs):
    """At 99 Hz over that at 1 Hz, in turns of a second. Returns the mean and its standard error."""
    def responses_per_s(hz):
        config.write_text(f"frequency = {hz}\n")
        daemon.process.send_signal(signal.SIGHUP)
        before, started = profilers.field_sum([counts], "syscw"), time.monotonic()
        time.sleep(1)
        return (profilers.field_sum([counts], "syscw") - before) / (time.monotonic() - started)

    config, counts = folder / "profd.conf", Path(f"/proc/{server.pid}/io")
    config.write_text("frequency = 99\n")
    with profilers.Cgroup() as own:
        daemon = profilers.Daemon(build, folder, own, served, None, ["--config", config])
        time.sleep(5)
        logs = []
        for n in range(n_pairs):
            rates = {hz: responses_per_s(hz) for hz in ((99, 1) if n % 2 else (1, 99))}
            logs.append(math.log(rates[99] / rates[1]))
        daemon.stop()
    return math.exp(statistics.mean(logs)), statistics.stdev(logs) / math.sqrt(n_pairs)


def record(build, folder, name, has_own_profiler, seconds):
    """Leaves ours.profd in `folder`, and the runtime's own profile."""
    command = [build / "profctl", "record", "-F", "997", "-o", "ours.profd"]
    if name in ("javac", "tsc"):
        subprocess.run([*command, "--", "bash", "-c", compiler_script(name, has_own_profiler)], cwd=folder,
                       **profilers.QUIET)
    elif name == "Express" and has_own_profiler:
        # --cpu-prof cannot begin late, so both see all of its life.
        port = workloads.free_port()
        recorder = shlex.join(map(str, [*command, "--", "bash", "-c", server_script(name, port, CPU_PROF)]))
        with warm_server(folder, name, port=port, script=f"exec {recorder}"):
            pass
    else:
        flags = f"{FLIGHT_RECORDER},delay={WARM_UP_S}s,duration={seconds:.0f}s" if has_own_profiler else ""
        with warm_server(folder, name, flags) as (_, server):
            subprocess.run([*command, "-p", str(server.pid), "-d", f"{seconds + 1:.0f}s"], cwd=folder, check=True,
                           **profilers.QUIET)
            time.sleep(2)


def ask(build, folder, *arguments):
    return subprocess.check_output([build / "profctl", *arguments, "-i", "ours.profd"], cwd=folder, text=True,
                                   stderr=subprocess.DEVNULL)


def stacks(build, folder, frames):
    for line in ask(build, folder, "export", "--format", "folded", "--no-inline", "--frames", frames).splitlines():
        stack, weight = line.rsplit(" ", 1)
        yield stack.split(";")[1:], int(weight)


def is_function(frame):
    return bool(MANAGED_FRAME.search(frame)) and "(kernel)" not in frame


def quality(build, folder, is_function=is_function, is_interpreter=lambda frame: False):
    """Returns the samples, the share that is complete, and that of the runtime's in which every frame is named."""
    n = n_cut = n_named = n_nameless = 0
    for frames, weight in stacks(build, folder, "all"):
        n += weight
        n_cut += weight * (frames[0] == "[truncated]")
        if any(map(is_function, frames)):
            n_named += weight
        elif any(map(is_interpreter, frames)):
            n_nameless += weight
    if not n_named:
        return n, 1 - n_cut / n, 0
    rows = json.loads(ask(build, folder, "stats", "--json"))["rows"]
    n_unread = sum(count for row in rows for gap, count in row["native_by_reason"].items() if gap in UNREAD)
    # A sample may be both nameless and unread, so this errs on the low side.
    return n, 1 - n_cut / n, 1 - (n_unread + n_nameless) / (n_named + n_nameless)


def our_java_functions(build, folder):
    """The flight recorder takes only threads that are running Java."""
    counts = collections.Counter()
    for frames, weight in stacks(build, folder, "all"):
        while frames and frames[-1].endswith("_[j]"):
            frames.pop()
        if frames and is_function(frames[-1]):
            counts[frames[-1].split(" (")[0]] += weight
    return counts


def their_java_functions(folder):
    text = subprocess.check_output(["jfr", "print", "--events", "jdk.ExecutionSample", "--stack-depth", "1",
                                    "theirs.jfr"], cwd=folder, text=True)
    names = re.findall(r"stackTrace = \[\n\s*([^(\n]+)\(", text)
    return collections.Counter(re.sub(r"(\$\$Lambda).*(\.\w+)$", r"\1\2", name) for name in names)


def our_script_functions(build, folder, skips_as_v8):
    """V8's sampler loses the function that has called a builtin with no frame, such as an inline cache."""
    counts = collections.Counter()
    for frames, weight in stacks(build, folder, "all"):
        functions = [match.groups() for match in map(FUNCTION.fullmatch, filter(is_function, frames)) if match]
        if skips_as_v8 and functions and re.match(r"Builtins_(?!.*Handler)", frames[-1]) and is_function(frames[-2]):
            functions.pop()
        # --cpu-prof writes its profile within process.exit().
        if functions and "v8::internal::Heap::CollectGarbage" not in frames and functions[-1][0] != "exit":
            counts[functions[-1]] += weight
    return counts


def their_script_functions(folder):
    """What is no script's counts in its caller, as in profd."""
    profile = json.loads((folder / "theirs.cpuprofile").read_text())
    functions = {}
    for node in profile["nodes"]:
        frame = node["callFrame"]
        if frame["url"]:
            name = re.sub(r"^[gs]et (?=\w)", "", frame["functionName"]) or f"<anonymous:{frame['lineNumber'] + 1}>"
            functions[node["id"]] = (name, frame["url"].rsplit("/", 1)[-1])
        functions |= {child: functions.get(node["id"]) for child in node.get("children", [])}
    return collections.Counter(filter(None, map(functions.get, profile["samples"])))


def compare(build, folder, name, skips_as_v8=False):
    """Returns both counts of samples, how many of the two top tens are the same, and each function's two shares."""
    if name in ("javac", "Tomcat"):
        a, b = our_java_functions(build, folder), their_java_functions(folder)
    else:
        a, b = our_script_functions(build, folder, skips_as_v8), their_script_functions(folder)
    tops = [{function for function, _ in counts.most_common(10)} for counts in (a, b)]
    shares = {function: (a[function] / a.total(), b[function] / b.total()) for function in tops[0] | tops[1]}
    return a.total(), b.total(), len(tops[0] & tops[1]), shares

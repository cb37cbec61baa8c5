"""Real programs in the runtimes that have a file in languages/.

languages/NAME.py defines `programs(folder)`. It prepares what they need in `folder`, where they run, and returns a
list of `Program`. `make bench BENCH='languages --language NAME'` measures those alone, and the part `language_stacks`
leaves out their cost.
"""
import contextlib
import dataclasses
import re
import runpy
import subprocess
import time
from pathlib import Path

import managed
import profilers

FILES = {path.stem: path for path in sorted(Path(__file__).with_name("languages").glob("*.py"))}


@dataclasses.dataclass
class Program:
    name: str
    script: str  # keeps running until it is killed
    function: str  # a pattern that is found in the folded frames of the program's functions
    interpreter: str = "(?!)"  # likewise for the native frames that run them, and should have given way to them
    load: str = ":"  # a server's client, which is not sampled
    warm_up_s: float = 2


def programs(name, folder):
    return runpy.run_path(str(FILES[name]))["programs"](folder)


@contextlib.contextmanager
def warm(program, folder):
    """Yields the program's cgroup."""
    with profilers.Cgroup() as watched, profilers.Cgroup() as clients:
        with profilers.running(watched, program.script, folder), profilers.running(clients, program.load, folder):
            time.sleep(program.warm_up_s)
            yield watched


def quality(build, folder, program, watched, seconds):
    subprocess.run([build / "profctl", "record", "-F", "997", "-o", "ours.profd", "--cgroup", watched.path,
                    "-d", f"{seconds:.0f}s"], cwd=folder, check=True, **profilers.QUIET)
    return managed.quality(build, folder, re.compile(program.function).search, re.compile(program.interpreter).search)

"""RDoc documents a part of Ruby's own library, again and again.

Run as a script, it compares the hottest functions with rbspy's: ruby.py BUILD [RUBY].
That needs a Ruby of 3.3 or later with symbols, or rbspy names no class and no C function.
"""
import collections
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import managed  # noqa: E402
from language import Program  # noqa: E402

DEPS = Path(__file__).parents[3] / ".deps"
AT_WORK = "RDoc::RDoc#document"  # which leaves out the start, since rbspy can only attach later
RDOC = """require "rdoc/rdoc"
$VERBOSE = nil
library = RbConfig::CONFIG["rubylibdir"] + "/net"
Integer(ARGV[0]).times do
  RDoc::RDoc.new.document(["-q", "--force-output", "--force-update", "-o", "pages#{$$}", library])
  FileUtils.rm_r("pages#{$$}")
end
"""


def programs(folder: Path) -> list[Program]:
    (folder / "document.rb").write_text(RDOC)
    rubies = {"RDoc, Debian's 3.1": "/usr/bin/ruby", "RDoc, 3.4 with YJIT": f"{DEPS}/ruby3.4/bin/ruby --yjit"}
    return [Program(name, f"exec {ruby} document.rb 1000000", function=r" \([^()]*\.rb\)$", interpreter="^rb_vm_exec$")
            for name, ruby in rubies.items()]


def method(label: str) -> str:
    """rbspy may leave out a class, and give a block its method's name."""
    return re.sub(r"^[A-Z][\w:]*[#.]", "", label.rsplit(" in ", 1)[-1])


def our_functions(build: Path, folder: Path) -> collections.Counter[tuple[str, str]]:
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for frames, weight in managed.stacks(build, folder, "all"):
        for frame in reversed(frames if AT_WORK in ";".join(frames) else []):
            if match := re.fullmatch(r"(.+) \((.+\.rb|<internal:\w+>)\)|([A-Z][\w:]*[#.][^(]+)()", frame):
                counts[method(match[1] or match[3]), match[2] or "C"] += weight
                break
    return counts


def their_functions(folder: Path) -> collections.Counter[tuple[str, str]]:
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for line in (folder / "theirs.txt").read_text().splitlines():
        if AT_WORK not in line:
            continue
        stack, weight = line.rsplit(" ", 1)
        label, place = stack.rsplit(";", 1)[-1].split(" - ", 1)
        name = label.removesuffix(" [c function]")
        counts[method(name), Path(re.sub(r":\d+$", "", place)).name if name == label else "C"] += int(weight)
    return counts


def compare(build: Path, ruby: str, folder: Path) -> None:
    """Both sample one run. rbspy stops it for each sample, or it would read frames as they change."""
    (folder / "document.rb").write_text(RDOC)
    script = (f"{ruby} document.rb 8 & sleep 0.5; exec {DEPS}/rbspy/bin/rbspy record --silent --on-cpu --rate 200   "
              "--format collapsed --file theirs.txt --raw-file theirs.gz --pid $!")
    subprocess.run([build / "profctl", "record", "-F", "997", "-o", "ours.profd", "--", "sh", "-c", script],
                   cwd=folder, check=True, stdout=subprocess.DEVNULL)
    ours, theirs = our_functions(build, folder), their_functions(folder)
    tops = [[function for function, _ in counts.most_common(10)] for counts in (ours, theirs)]
    print(f"{len(set(tops[0]) & set(tops[1]))} of the ten hottest are the same, in {ours.total():,} and "
          f"{theirs.total():,} samples.\n\n| Function | profd | rbspy |\n|---|---|---|")
    for function in dict.fromkeys(tops[0] + tops[1]):
        print(f"| {function[0]} ({function[1]}) | {ours[function] / ours.total():.1%} | "
              f"{theirs[function] / theirs.total():.1%} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        compare(Path(sys.argv[1]).resolve(), sys.argv[2] if sys.argv[2:] else f"{DEPS}/ruby3.4/bin/ruby", Path(work))

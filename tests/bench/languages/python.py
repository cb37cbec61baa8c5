"""pydoc renders the standard library's pages, in the versions that are read in other ways than Debian's."""
from pathlib import Path

from language import Program

DEPS = Path(__file__).resolve().parents[3] / ".deps"
SCRIPT = """
import argparse, decimal, difflib, email.message, inspect, logging, pydoc, tarfile
while True:
    for module in argparse, decimal, email.message, inspect, logging, tarfile:
        text = pydoc.render_doc(module).splitlines()
        list(difflib.unified_diff(text, pydoc.HTMLDoc().docmodule(module).splitlines()))
"""


def programs(folder: Path) -> list[Program]:
    (folder / "pages.py").write_text(SCRIPT)
    return [Program(f"pydoc, {version}{', JIT' * jit}",
                    f"PYTHON_JIT={jit} {DEPS}/python{version}/bin/python3 pages.py",
                    function=r" \([^()]*(\.py|>)\)$", interpreter="^_PyEval_EvalFrameDefault")
            for version, jit in [("3.9", 0), ("3.10", 0), ("3.13", 1), ("3.14", 1), ("3.15", 0), ("3.15", 1)]]

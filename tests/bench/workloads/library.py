"""Everyday work in the standard library, until it is killed."""
import argparse
import ast
import difflib
import inspect
import json
import re
import textwrap

SOURCE = inspect.getsource(argparse)


def count_words(text):
    counts = {}
    for word in re.findall(r"\w+", text):
        counts[word] = counts.get(word, 0) + 1
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


while True:
    rewritten = ast.unparse(ast.parse(SOURCE))
    json.loads(json.dumps(count_words(rewritten), indent=1))
    list(difflib.unified_diff(SOURCE.splitlines()[:900], rewritten.splitlines()[:600]))
    textwrap.wrap(rewritten[:30000])

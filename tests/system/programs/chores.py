"""Each function spends its time in another part of the interpreter."""

import os
import time
import zlib

NUMBERS = list(range(20000))
SOURCE = "def f(a):\n    return [a + n for n in range(9) if n]\n" * 100
TEXT = os.urandom(50000).hex().encode()


def search():
    return -1 in NUMBERS


def hoard():
    kept = []
    for n in range(200000):
        kept.append([n, kept.append])
    kept.clear()


def translate():
    compile(SOURCE, "source", "exec")


def squeeze():
    zlib.compress(TEXT)


for chore in search, hoard, translate, squeeze:
    end = time.process_time() + 0.5
    while time.process_time() < end:
        chore()

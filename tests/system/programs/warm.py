"""Gives PyPy's compiler loops, calls between compiled functions, and calls out of them."""
import time


def count(n):
    return n if n < 2 else count(n - 1) + count(n - 2)


def tabulate():
    table = {}
    for n in range(20000):
        table[str(n)] = [n] * 3
    return sorted(table)


while time.process_time() < 1:
    count(20)
    tabulate()

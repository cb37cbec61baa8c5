"""Works off a queue that is never empty, so slower code takes no more CPU time."""

import time

RULES = 1


def validate(order: int) -> int:
    total = 0
    for rule in range(100 * RULES):
        total += order % (rule + 1)
    return total


def price(order: int) -> int:
    total = 0
    for item in range(2000):
        total += order * item
    return total


def work() -> None:
    while True:
        next_turn = time.monotonic() + 0.1
        end = time.process_time() + 0.04
        while time.process_time() < end:
            validate(7)
            price(7)
        time.sleep(max(next_turn - time.monotonic(), 0))


work()

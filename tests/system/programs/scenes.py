"""Python programs whose stacks are known. usage: scenes.py SCENE..."""
import asyncio
import os
import sys
import threading
import time

SECONDS = 0.1


def spin(rounds=20000):
    total = 0
    for n in range(rounds):  # the loop
        total += n * n  # the sum
    return total


def repeat(work):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        work()


class Shop:
    def __init__(self):
        spin()

    def order(self):
        def weigh(_):
            return spin()
        return sorted(range(3), key=weigh)


def through_c():
    repeat(Shop().order)


def constructor():
    # Called often enough for the interpreter to specialise the call.
    repeat(lambda: Shop())


def produce():
    while True:
        yield spin()


def generator():
    values = produce()
    repeat(lambda: next(values))


async def fetch():
    await asyncio.sleep(0)
    repeat(spin)


async def handle():
    await fetch()


def coroutine():
    asyncio.run(handle())


def east():
    repeat(spin)


def west():
    repeat(spin)


def threads():
    workers = [threading.Thread(target=work) for work in (east, west)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def café():
    repeat(spin)


def 计算():
    café()


def scripts():
    # Python folds most letters of this plane into plain ones, but not these.
    space = {"inner": 计算}
    exec(compile("def 𠀀():\n inner()\n𠀀()", "/nowhere/данные-\udcff.py", "exec"), space)


def descend(depth):
    return descend(depth - 1) if depth else repeat(spin)


def deep():
    # Before 3.11 each call takes native stack too.
    descend(900 if sys.version_info >= (3, 11) else 200)


def too_deep():
    sys.setrecursionlimit(5000)
    descend(3000)


def reused():
    """Each function is freed before the next is made, and calls the marker of its own letter."""
    markers = {f"mark_{letter}": eval("lambda: spin()") for letter in "abcdefgh"}
    for name, marker in markers.items():
        field = "co_qualname" if sys.version_info >= (3, 11) else "co_name"
        marker.__code__ = marker.__code__.replace(**{field: name})
    end = time.thread_time() + 3 * SECONDS
    while time.thread_time() < end:
        for letter in "abcdefgh":
            space = dict(markers)
            exec(compile(f"def made_{letter}(): mark_{letter}()", f"<{letter}>", "exec"), space)
            space.pop(f"made_{letter}")()


def forked():
    for _ in range(40):
        if os.fork() == 0:
            spin(60000)
            os._exit(0)
        os.wait()


def lost():
    """The native walk ends in the library, which calls back or only burns time."""
    import ctypes
    library = ctypes.PyDLL("./dead_end.so")

    def weigh(_):
        return library.dead_end(None)
    repeat(lambda: sorted(range(3), key=weigh))
    repeat(lambda: library.dead_end(ctypes.PYFUNCTYPE(ctypes.c_long)(spin)))


def nested():
    source = f"""if True:
        import time
        def inner():
            end = time.thread_time() + {SECONDS}
            while time.thread_time() < end:
                sorted(range(3), key=count)
        def count(_):
            for n in range(20000):
                pass
            return n
        inner()"""
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    interpreters = __import__(name)
    interpreter = interpreters.create()
    interpreters.run_string(interpreter, source)
    interpreters.destroy(interpreter)


class Till:
    @property
    def total(self):
        return spin()

    def __len__(self):
        return spin() and len([self for _ in "a"])

    @staticmethod
    def count():
        spin()

    def receipts(self):
        while True:
            yield spin()


class SmallTill(Till):
    pass


def methods():
    till = SmallTill()
    receipts = till.receipts()
    repeat(lambda: (till.total, len(till), till.count(), next(receipts)))


def light():
    return 0


def calls():
    """Much of its time goes on entering and leaving the evaluation function."""
    repeat(lambda: sorted(range(1000), key=lambda _: light()))


class Matrix:
    def __imatmul__(self, other):
        return spin()


def square():
    """So rare an operator is in the cold part of the evaluation function."""
    matrix = Matrix()
    matrix @= matrix


def rarely():
    repeat(square)


def green():
    """Its frames end where it was started, but the native stack goes on into the starter's."""
    import greenlet
    greenlet.greenlet(through_c).switch()


def crowd():
    """The busy thread is the oldest of many."""
    done = threading.Event()
    for _ in range(600):
        threading.Thread(target=done.wait).start()
    repeat(spin)
    done.set()


def hot():
    repeat(spin)


def stopped():
    os.kill(os.getpid(), 19)
    repeat(spin)


def wait_for_names():
    rename("waiting")
    while not os.path.exists("named"):
        spin()
        time.sleep(0.002)
    rename("python")


def rename(name):
    with open("/proc/self/comm", "w") as comm:
        comm.write(name)


if "WAIT_FOR_NAMES" in os.environ:
    wait_for_names()
for scene in sys.argv[1:]:
    globals()[scene]()

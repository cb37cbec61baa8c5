"""Requests a URL, or runs a command, again and again with random pauses. Failures do not end it."""
import argparse
import contextlib
import http.client
import random
import subprocess
import threading
import time
import urllib.parse


def requester(url):
    parts = urllib.parse.urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)

    def request():
        try:
            connection.request("GET", parts.path, headers={"Accept-Encoding": "gzip"})
            connection.getresponse().read()
        except (OSError, http.client.HTTPException):
            connection.close()
            time.sleep(0.2)
    return request


def runner(command):
    return lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=False)


def client(options, number, start):
    chance = random.Random(f"{options.seed} {number}")
    work = requester(options.target[0]) if options.target[0].startswith("http:") else runner(options.target)
    while True:
        work()
        time.sleep(options.pause * chance.uniform(0, 2))
        if options.every:
            phase = (time.monotonic() - start) % options.every
            if phase > options.lasting * chance.uniform(0.8, 1.2):
                time.sleep(options.every - phase + chance.uniform(0, 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=1)
    parser.add_argument("--pause", type=float, default=0, help="the mean, in seconds")
    parser.add_argument("--every", type=float, help="work only in bursts, this many seconds apart")
    parser.add_argument("--lasting", type=float, default=0, help="the seconds of a burst; by default it is one run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("target", nargs=argparse.REMAINDER)
    options, start = parser.parse_args(), time.monotonic()
    for number in range(1, options.clients):
        threading.Thread(target=client, args=(options, number, start), daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        client(options, 0, start)


main()

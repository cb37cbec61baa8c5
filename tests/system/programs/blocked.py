"""Keeps threads blocked in known ways until it is killed."""

import concurrent.futures
import queue
import signal
import socket
import threading

lock = threading.Lock()


def take_lock():
    with lock:
        pass


def read_reply(timeout):
    near, _far = socket.socketpair()
    near.settimeout(timeout)
    near.recv(1)


def read_for_ever():
    read_reply(None)


def read_with_timeout():
    read_reply(1000)


def await_job():
    queue.Queue().get()


lock.acquire()
for function in take_lock, read_for_ever, read_with_timeout, await_job:
    threading.Thread(target=function).start()
pool = concurrent.futures.ThreadPoolExecutor()
pool.submit(int).result()
signal.pause()

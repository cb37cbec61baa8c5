"""raw_client.py SOCKET UID SCENE [OPERAND]: a client that need not keep to the protocol.

call    sends standard input as it is, and prints each reply on a line
hold N  opens N connections that send calls and read nothing, makes "holding-UID", and waits
silent  sends half a call, and prints the reply
"""
import json
import os
import signal
import socket
import sys
from pathlib import Path

path, uid, scene = sys.argv[1], int(sys.argv[2]), sys.argv[3]


def connect():
    peer = socket.socket(socket.AF_UNIX)
    os.setegid(uid)
    os.seteuid(uid)
    peer.connect(path)
    os.seteuid(0)
    return peer


def print_replies(peer):
    data = b""
    try:
        while chunk := peer.recv(1 << 16):
            data += chunk
    except ConnectionResetError:
        pass
    while data:
        text, data = data.split(b"\0", 1)
        print(text.decode())
        data = data[json.loads(text)["parameters"].get("bytes", 0):]


if scene == "call":
    peer = connect()
    try:
        peer.sendall(sys.stdin.buffer.read())
        peer.shutdown(socket.SHUT_WR)
    except (BrokenPipeError, ConnectionResetError):
        pass
    print_replies(peer)
elif scene == "hold":
    peers = [connect() for _ in range(int(sys.argv[4]))]
    for peer in peers:
        # The refusals of these empty calls are more than a socket holds.
        peer.sendall(b"\0" * 10000)
    Path(f"holding-{uid}").touch()
    signal.pause()
elif scene == "silent":
    peer = connect()
    peer.sendall(b'{"method":')
    print_replies(peer)

"""stalling_fs.py MOUNT-POINT FILE: a FUSE file system in which every name is that file.

It makes "mounted" in its working directory. While the file "stall" there holds an operation and a
thread's name, such as "OPEN profd-opener", it leaves those requests unanswered, and makes "stalled".
"""
import ctypes
import errno
import os
import select
import struct
import sys
from pathlib import Path

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, RELEASE, FLUSH = 1, 2, 3, 14, 15, 17, 18, 25
INIT, INTERRUPT, BATCH_FORGET = 26, 36, 42
NAMES = {OPEN: "OPEN", READ: "READ", FLUSH: "FLUSH"}
HEADER = struct.Struct("IIQQIIII")
DIRECT_IO, KEEP_CACHE = 1, 2
READERS = ("profd-opener", "profctl")
ROOT, FILE = 1, 2
FOR_EVER = 3600

content = Path(sys.argv[2]).read_bytes()


def read_text(path):
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""


def attributes(node):
    mode = 0o40755 if node == ROOT else 0o100755
    return struct.pack("6Q10I", node, len(content), 0, 1, 1, 1, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)


def answer(operation, node, thread, body):
    if operation == INIT:
        return struct.pack("4I2H2I36x", 7, 31, 65536, 0, 8, 8, 4096, 1)
    if operation == LOOKUP:
        return struct.pack("4Q2I", FILE, 0, FOR_EVER, FOR_EVER, 0, 0) + attributes(FILE)
    if operation == GETATTR:
        return struct.pack("Q2I", FOR_EVER, 0, 0) + attributes(node)
    if operation == OPEN:
        # Each of profd's reads comes here, and holds no page that the program needs.
        return struct.pack("Q2I", 0, DIRECT_IO if thread in READERS else KEEP_CACHE, 0)
    if operation == READ:
        offset, size = struct.unpack_from("8xQI", body)
        return content[offset:offset + size]
    return {STATFS: bytes(80), FLUSH: b"", RELEASE: b""}.get(operation)


def serve(device):
    held = []
    while True:
        if select.select([device], [], [], 0.02)[0]:
            request = os.read(device, 1 << 17)
            _, operation, unique, node, _, _, tid, _ = HEADER.unpack_from(request)
            if operation in (FORGET, BATCH_FORGET, INTERRUPT):
                continue
            thread = read_text(f"/proc/{tid}/comm")
            body = answer(operation, node, thread, request[HEADER.size:])
            error = -errno.ENOSYS if body is None else 0
            reply = struct.pack("IiQ", 16 + len(body or b""), error, unique) + (body or b"")
            held.append((f"{NAMES.get(operation)} {thread}", reply))
        stall = read_text("stall")
        for kind, reply in held:
            if kind == stall:
                Path("stalled").touch()
            else:
                os.write(device, reply)
        held = [entry for entry in held if entry[0] == stall]


device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other".encode()
libc = ctypes.CDLL(None, use_errno=True)
if libc.mount(b"stalling", sys.argv[1].encode(), b"fuse", 0, options):
    sys.exit(f"cannot mount: {os.strerror(ctypes.get_errno())}")
Path("mounted").touch()
serve(device)

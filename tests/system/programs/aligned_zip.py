"""aligned_zip.py ARCHIVE FILE...: stores each file at the start of a page, and prints where."""
import struct
import sys
import zipfile
from pathlib import Path

LOCAL_HEADER_SIZE, EXTRA_HEADER_SIZE, PAGE_SIZE = 30, 4, 4096

with open(sys.argv[1], "wb") as out, zipfile.ZipFile(out, "w") as archive:
    for name in sys.argv[2:]:
        member = zipfile.ZipInfo(name)
        end = out.tell() + LOCAL_HEADER_SIZE + len(name) + EXTRA_HEADER_SIZE
        padding = -end % PAGE_SIZE
        member.extra = struct.pack("<2H", 0xFFFF, padding) + bytes(padding)
        archive.writestr(member, Path(name).read_bytes())
        print(end + padding)

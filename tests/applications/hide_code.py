"""hide_code.py LIBRARY ARCHITECTURE: marks the library's code for any later GPU as Kepler's."""

import mmap
import struct
import sys

with open(sys.argv[1], "r+b") as file, mmap.mmap(file.fileno(), 0) as library:
    at = 0
    while (at := library.find(b"\x50\xed\x55\xba\x01\x00\x10\x00", at)) >= 0:
        end = at + 16 + struct.unpack_from("<Q", library, at + 8)[0]
        at += 16
        while at < end:
            header_bytes, payload_bytes = struct.unpack_from("<IQ", library, at + 4)
            if struct.unpack_from("<I", library, at + 28)[0] > int(sys.argv[2]):
                struct.pack_into("<H", library, at, 2)  # as machine code
                struct.pack_into("<I", library, at + 28, 35)
            at += header_bytes + payload_bytes

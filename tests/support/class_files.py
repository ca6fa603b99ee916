"""Class files that need no compiler."""

import struct


def class_file(source, major=61, constant="text"):
    """Without members, and with one string constant."""
    texts = (b"SourceFile", source.encode(), constant.encode())
    pool = b"".join(b"\x01" + len(text).to_bytes(2) + text for text in texts)
    attributes = struct.pack(">HHIH", 1, 1, 2, 2)
    return b"\xca\xfe\xba\xbe" + struct.pack(">IH", major, len(texts) + 1) + pool + bytes(12) + attributes

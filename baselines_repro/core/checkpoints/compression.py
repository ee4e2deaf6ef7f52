"""The compressed files of joblib, which expand no further than a zip may."""

import bz2
import lzma
import zlib
from collections.abc import Callable
from typing import Any

from baselines_repro.core.checkpoints.zips import most_unpacked, past_a_limit
from baselines_repro.core.errors import UsageError

# By a file's first two bytes. zlib's second tells the level of compression.
_FORMATS: dict[bytes, Callable[[], Any]] = {
    **dict.fromkeys((b"x\x01", b"x^", b"x\x9c", b"x\xda"), zlib.decompressobj),
    b"\x1f\x8b": lambda: zlib.decompressobj(zlib.MAX_WBITS | 16),  # gzip
    b"BZ": bz2.BZ2Decompressor,
    **dict.fromkeys((b"\xfd7", b"]\x00"), lambda: lzma.LZMADecompressor(memlimit=2**28)),  # xz and lzma
}
_LZ4 = b'\x04"'


def is_compressed(data: bytes) -> bool:
    return data[:2] in _FORMATS or data[:2] == _LZ4


def expanded(source: object, data: bytes) -> bytes:
    """Data that is not compressed stays as it is."""
    if data[:2] == _LZ4:
        raise UsageError(f"{source} is compressed with LZ4. Expand it first, with: lz4 -d")
    if not is_compressed(data):
        return data
    reader, most_bytes = _FORMATS[data[:2]](), most_unpacked(len(data))
    if len(plain := reader.decompress(data, most_bytes + 1)) > most_bytes:
        raise past_a_limit(source, f"it unpacks to over {most_bytes / 2**20:,.0f} MB")
    if not reader.eof:
        raise EOFError("its compressed data ends early")
    return plain

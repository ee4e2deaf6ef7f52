"""Reading zips and their arrays in no more memory than the limits allow, whatever their headers claim."""

import io
import math
import os
import zipfile
from typing import IO, Any

import numpy as np

from baselines_repro.core.errors import UsageError

MOST_BYTES = 8 * 2**30
MOST_MEMBERS = 100_000
MOST_JSON_BYTES = 64 * 2**20
JSON_MEMBERS = ("contents.json", "data", "parameter_list")
_MOST_SWELLING = 20  # Weights hardly compress.
_DIRECTORY_ENTRY = b"PK\x01\x02"
_DIRECTORY_BYTES = 2**25  # The list of members ends a zip, and this is room for the most that we allow.


class _Zip(zipfile.ZipFile):
    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        """Python's own unpacks all that there is before it looks at the size that was declared."""
        with self.open(name) as member:
            return member.read(self.getinfo(name).file_size + 1)


def open_zip(source: object, data: bytes | IO[bytes], most_bytes: int | None = None) -> zipfile.ZipFile:
    """`most_bytes` is of all its members, and by default suits weights."""
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _DIRECTORY_BYTES))
    # Counted before Python makes an object of each.
    if file.read().count(_DIRECTORY_ENTRY) > MOST_MEMBERS or len((archive := _Zip(file)).filelist) > MOST_MEMBERS:
        raise past_a_limit(source, f"it has over {MOST_MEMBERS:,} members")
    members = archive.infolist()
    if members and all(member.header_offset for member in members):
        raise zipfile.BadZipFile("only a zip inside it is whole")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise zipfile.BadZipFile("it is compressed by another method than deflate")
    most_bytes = most_bytes or most_unpacked(size)
    if (total := sum(member.file_size for member in members)) > most_bytes:
        raise past_a_limit(source, f"it unpacks to {total / 2**20:,.0f} MB, and may to {most_bytes / 2**20:,.0f} MB")
    if any(member.filename in JSON_MEMBERS and member.file_size > MOST_JSON_BYTES for member in members):
        raise past_a_limit(source, f"it has over {MOST_JSON_BYTES // 2**20} MB of JSON")
    return archive


def most_unpacked(size: int) -> int:
    """The most that a file of weights of so many bytes may come to."""
    return min(MOST_BYTES, _MOST_SWELLING * size + MOST_JSON_BYTES)


def past_a_limit(source: object, cause: str) -> UsageError:
    return UsageError(f"{source} is past a limit: {cause}. Check that it is the right file, or save it again.")


def read_header(file: IO[bytes], size: int) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, Fortran order and type of an `.npy` of so many bytes."""
    is_first = np.lib.format.read_magic(file) == (1, 0)
    shape, order, dtype = (np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise ValueError("an array that is not all numbers")
    if math.prod(shape) * max(dtype.itemsize, 1) > size:
        raise ValueError(f"an array that claims the shape {shape} in {size} bytes")
    return shape, order, dtype


def read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        read_header(file, member.file_size)
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)

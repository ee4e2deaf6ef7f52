"""Our file format: a zip of `contents.json` and the `.npy` arrays that it refers to. It holds no code."""

import contextlib
import json
import os
import shutil
import struct
import tempfile
import uuid
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from baselines_repro.core import destinations
from baselines_repro.core.checkpoints.compression import expanded, is_compressed
from baselines_repro.core.checkpoints.pickles import as_bytes, read_pickle
from baselines_repro.core.checkpoints.zips import (
    JSON_MEMBERS,
    MOST_BYTES,
    MOST_JSON_BYTES,
    open_zip,
    read_array,
    read_header,
)
from baselines_repro.core.errors import UsageError

FORMAT, VERSION = "baselines-repro", 1
_CONTENTS = "contents.json"
_PICKLE_HEAD = 256  # A pickle names the class of its object within this many bytes.
_PICKLE_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"(", b"]", b"}", b"c")
_LONG_LIST = 256
_FEWEST_BYTES_TO_MAP = 2**24
DRAFTS = ".*.partial"  # What a process that is killed while it writes leaves behind.

Location = str | os.PathLike[str] | IO[bytes]


@dataclass
class Later:
    """An array that is fetched only when its turn comes to be written."""

    fetch: Callable[[], np.ndarray]


def write_archive(target: Location, contents: dict[str, Any]) -> None:
    """Write nested dictionaries, lists, tuples, arrays and JSON's values. An earlier file survives any failure."""
    arrays: list[np.ndarray | Later] = []
    text = json.dumps({"format": FORMAT, "version": VERSION, **_encode(contents, arrays)})
    with replacing(target) as file, zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo has no date, so equal contents give equal files.
        archive.writestr(zipfile.ZipInfo(_CONTENTS), text)
        for index, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"arrays/{index}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(
                    member, array.fetch() if isinstance(array, Later) else array, allow_pickle=False
                )


@contextlib.contextmanager
def replacing(target: Location) -> Iterator[IO[bytes]]:
    if not isinstance(target, str | os.PathLike):
        yield target
        return
    wanted = Path(target).expanduser()
    path = destinations.destination(wanted).resolve()
    if path.exists() and not path.is_file():
        raise UsageError(f"{target} is a folder or a device. Give the name of the file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if not draft.exists():  # Its folder has been moved or deleted meanwhile.
                file.seek(0)
                with replacing(target) as again:
                    shutil.copyfileobj(file, again)
                return
        destinations.adopt(draft)
        draft.replace(destinations.destination(wanted).resolve())
    except OSError as error:  # Which would name the draft, or nothing.
        raise OSError(f"Cannot write {target}: {error.strerror or error}. Any earlier file there is whole.") from error
    finally:
        destinations.followed(draft).unlink(missing_ok=True)


def check_writable(path: Path, setting: str) -> None:
    """For before a long run. `setting` is the one that chose the path."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Change {setting} so that it names the file to write.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Give {setting} another place.") from error


def _encode(value: Any, arrays: list[np.ndarray | Later]) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() | Later() if getattr(value, "dtype", None) != "O":
            arrays.append(value)
            return {"$array": len(arrays) - 1}
        case list() if len(value) > _LONG_LIST and set(map(type, value)) in ({float}, {bool}, {int}) and _fit(value):
            return {"$list": _encode(np.array(value), arrays)}
        case list():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return {"$tuple": _encode(list(value), arrays)}
        case dict() if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encode(item, arrays) for key, item in value.items()}
        case dict():
            return {"$dict": _encode([list(item) for item in value.items()], arrays)}
    return {"not saved": getattr(value, "__qualname__", type(value).__qualname__)}


def _fit(numbers: list) -> bool:
    return min(numbers) >= -(2**63) and max(numbers) < 2**63


def was_not_saved(value: object) -> bool:
    """Whether a value read back stands for, or holds, an object such as a function of which only the name was kept."""
    return isinstance(value, dict) and ("not saved" in value or any(map(was_not_saved, value.values())))


def read_bytes(source: Location, way_out: str = "Give a saved model, such as a run's policy.zip.") -> bytes:
    """A zip or a pickle, expanded if need be; for a pickled act function, the archive inside. Others get `way_out`."""
    if isinstance(source, str | os.PathLike):
        with _existing(source).open("rb") as file:
            _refuse_foreign(source, file, way_out)
        data = read_file(source)
    else:
        data = source.read()
    with blaming(source):
        data = expanded(source, data)
    if b"ActWrapper" in data[:_PICKLE_HEAD] and not is_zip(data):
        with blaming(source):
            return as_bytes(read_pickle(data).state)
    return data


def _refuse_foreign(source: Location, file: IO[bytes], way_out: str) -> None:
    """Without reading much of it, since it may be a video or a data set."""
    if not (head := file.read(2)):
        raise UsageError(f"{source} is empty, so it is damaged or was never written. Use another copy of it.")
    if is_zip(head):
        with blaming(source):
            names = open_zip(source, file, MOST_BYTES).namelist()
        if not any(name in JSON_MEMBERS or (name.endswith(".npy") and "/" not in name) for name in names):
            raise UsageError(f"{source} is a zip of something else. If it holds the file, unpack it first. {way_out}")
    elif not (head.startswith(_PICKLE_STARTS) or is_compressed(head)):
        raise UsageError(f"{source} is damaged or holds something else: it is neither a zip nor a pickle. {way_out}")


def find_file(source: str | os.PathLike[str]) -> Path:
    """Stable Baselines' classes add an ending when they save, which loading may leave out."""
    path = Path(source).expanduser()
    return next((found for end in ("", ".zip", ".pkl") if (found := Path(f"{path}{end}")).is_file()), path)


def _existing(source: str | os.PathLike[str]) -> Path:
    path = find_file(source)
    if not path.is_file():
        raise UsageError(f"{source} is {'a folder' if path.is_dir() else 'not there'}. Give the path of a saved file.")
    return path


def read_file(source: str | os.PathLike[str]) -> bytes:
    if (path := _existing(source)).stat().st_size > MOST_BYTES:
        raise UsageError(f"{source} is past a limit: {MOST_BYTES // 2**30} GB. Check that it is the right file.")
    return path.read_bytes()


def is_zip(data: bytes) -> bool:
    return data.startswith(b"PK")


@contextlib.contextmanager
def blaming(source: Location) -> Iterator[None]:
    """Whatever goes wrong inside while making sense of a file is the file's fault."""
    try:
        yield
    except UsageError:
        raise
    except RecursionError as error:
        raise UsageError(f"{source} is past a limit: it is nested too deeply. Use another copy of it.") from error
    except Exception as error:
        raise UsageError(
            f"{source} is damaged, cut short or not a saved model ({type(error).__name__}: {str(error)[:200]}). "
            "Use another copy of it, or save it again."
        ) from error


def read_archive(source: Location, data: bytes | None = None) -> dict[str, Any]:
    """One of our own files. `reading.read_any` takes the originals' too."""
    data = read_bytes(source) if data is None else data
    with blaming(source), open_zip(source, data) as archive:
        return _decode(source, archive, read_array)


def map_archive(path: Path) -> dict[str, Any]:
    """`read_archive` for a file of any size, whose large arrays stay on disk until they are used."""
    with blaming(path), path.open("rb") as file:
        archive = open_zip(path, file, most_bytes=path.stat().st_size + MOST_JSON_BYTES)
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} fails its checksum")
        return _decode(path, archive, _map_array)


def _map_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    if member.file_size < _FEWEST_BYTES_TO_MAP or member.compress_type != zipfile.ZIP_STORED:
        return read_array(archive, member)
    with Path(str(archive.filename)).open("rb") as file:
        # A member's own header ends with the lengths of its name and extra field, and then those.
        file.seek(member.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), os.SEEK_CUR)
        shape, fortran_order, dtype = read_header(file, member.file_size)
        return np.asarray(np.memmap(file, dtype, "c", file.tell(), shape, "F" if fortran_order else "C"))


def _decode(source: Location, archive: zipfile.ZipFile, read: Callable[..., np.ndarray]) -> dict[str, Any]:
    unread = {member.filename: member for member in archive.infolist()}
    if _CONTENTS not in unread:
        raise UsageError(f"{source} is a zip, but not of a saved model: it has no {_CONTENTS}. Unpack it first.")

    def decode(item: dict[str, Any]) -> Any:
        if "$array" in item:  # Each may be used once, or a small file could ask for any amount of memory.
            return read(archive, unread.pop(f"arrays/{item['$array']}.npy"))
        if "$list" in item:
            return item["$list"].ravel().tolist()
        return tuple(item["$tuple"]) if "$tuple" in item else dict(item.get("$dict", item))

    contents = json.loads(archive.read(_CONTENTS), object_hook=decode)
    if contents["format"] != FORMAT:
        raise ValueError("another program's format")
    if contents["version"] > VERSION:
        raise UsageError(
            f"{source} has format version {contents['version']}, and this release reads up to {VERSION}. "
            "Upgrade baselines-repro."
        )
    return contents

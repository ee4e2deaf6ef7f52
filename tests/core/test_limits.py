"""Files that claim more than they hold, or are not ours at all, are refused without being unpacked."""

import io
import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import baselines_repro
from baselines_repro import UsageError, evaluate
from baselines_repro.core.checkpoints import archive, zips
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.spaces import space_from_description
from gail.demonstrations import read_demonstrations
from tests.support import DATA

OURS = {"format": archive.FORMAT, "version": 1}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("file", "w", method) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return "file"


def claiming(shape, kind="<f8"):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": kind, "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.mark.parametrize("read", [baselines_repro.load, read_demonstrations])
def test_a_large_foreign_file_is_not_read(read):
    with Path("video.mp4").open("wb") as file:
        file.write(b"\0\0\0\x20ftypisom")
        file.truncate(2**32)
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match="neither a zip nor a pickle"):
            read("video.mp4")
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()
        Path("video.mp4").unlink()


@pytest.mark.parametrize("array", [claiming((10**10,)), claiming((10**10,), "|S0")])
def test_an_array_cannot_claim_more_than_its_bytes(array):
    contents = json.dumps(OURS | {"a": {"$list": {"$array": 0}}})
    with pytest.raises(UsageError, match="claims the shape"):
        read_any(zipped({"contents.json": contents, "arrays/0.npy": array}))
    with pytest.raises(UsageError, match="claims the shape"):
        read_demonstrations(zipped({"obs.npy": array}))


def test_members_nesting_and_methods(monkeypatch):
    with pytest.raises(UsageError, match="nested too deeply"):
        read_any(zipped({"contents.json": "[" * 10**6}))
    with pytest.raises(UsageError, match="another method"):
        read_any(zipped({"contents.json": json.dumps(OURS)}, zipfile.ZIP_BZIP2))
    Path("empty").touch()
    with pytest.raises(UsageError, match="is empty"):
        read_any("empty")
    monkeypatch.setattr(zips, "MOST_MEMBERS", 10)
    with pytest.raises(UsageError, match="over 10 members"):
        read_demonstrations(zipped({f"{index}.npy": "" for index in range(11)}))


@pytest.mark.parametrize(
    ("settings", "kwargs", "message"),
    [
        ({"buffer_size": 10**12}, {}, "its buffer_size is over"),
        ({}, {"net_arch": [{"pi": [10**5, 10**5]}]}, "far larger network"),
        ({}, {"layers": [1] * 2000}, "far larger network"),
        ({}, {"n_lstm": 10**5}, "far larger network"),
    ],
)
def test_settings_cannot_ask_for_a_huge_model(settings, kwargs, message):
    archive.write_archive("file", {"variables": {}, "stable_api": {"settings": settings, "policy": {"kwargs": kwargs}}})
    with pytest.raises(UsageError, match=message):
        read_any("file")


def test_a_policy_on_a_task_that_its_wrappers_do_not_fit():
    with pytest.raises(UsageError, match=r"does not fit a task with .* the actions Discrete\(3\)"):
        evaluate.main([str(DATA / "formats/1/dense.zip"), "--env=Acrobot-v1"])


def test_a_space_cannot_claim_any_size():
    with pytest.raises(ValueError, match="a space of over"):
        space_from_description({"kind": "MultiBinary", "n": [10**5, 10**5]})

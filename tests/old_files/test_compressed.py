"""joblib's compressed files."""

import zlib
from pathlib import Path

import joblib
import numpy as np
import pytest

from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.errors import UsageError

VARIABLES = {"pi/w:0": np.arange(6, dtype=np.float32).reshape(2, 3), "pi/b:0": np.ones(3)}


@pytest.mark.parametrize("compress", [1, 3, 6, 9, ("gzip", 3), ("bz2", 3), ("lzma", 3), ("xz", 3)], ids=str)
def test_each_compressor_opens_unless_the_file_is_cut_short(compress):
    joblib.dump(VARIABLES, path := Path("model"), compress=compress)
    np.testing.assert_equal(read_any(path)["variables"], VARIABLES)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UsageError, match="cut short"):
        read_any(path)


def test_a_small_file_cannot_expand_without_bound(monkeypatch):
    monkeypatch.setattr("baselines_repro.core.checkpoints.zips.MOST_JSON_BYTES", 0)
    Path("model").write_bytes(zlib.compress(bytes(2**20)))
    with pytest.raises(UsageError, match="past a limit"):
        read_any("model")

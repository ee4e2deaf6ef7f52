import csv
import json
from pathlib import Path

import numpy as np
import pytest

from baselines_repro import UsageError, logger


def test_rows_in_every_format(capsys):
    logger.configure("log", ["stdout", "log", "csv", "json"])
    logger.logkv("b", np.float32(0.5))
    for value in (1, 2, 6):
        logger.logkv_mean("a", value)
    assert logger.dumpkvs() == {"a": 3, "b": 0.5}
    logger.logkvs({"a": 1234.5, "note": "=SUM(A1), twice"})
    logger.dumpkvs()
    logger.debug("hidden")

    with Path("log/progress.csv").open() as file:
        assert list(csv.reader(file)) == [["a", "b", "note"], ["3.0", "0.5", ""], ["1234.5", "", "'=SUM(A1), twice"]]
    assert json.loads(Path("log/progress.json").read_text().splitlines()[0]) == {"a": 3, "b": 0.5}
    printed = capsys.readouterr().out
    assert printed == Path("log/log.txt").read_text()
    assert printed.startswith(
        "Logging to log\n----------------\n| a | 3        |\n| b | 0.5      |\n----------------\n"
    )
    assert "hidden" not in printed


def test_other_ranks_write_only_their_own_text_log(monkeypatch, capsys):
    monkeypatch.setenv("PMI_RANK", "3")
    with logger.scoped_configure("log"):
        logger.info("hello")
    assert [path.name for path in Path("log").iterdir()] == ["log-rank003.txt"]
    assert capsys.readouterr().out == ""


def test_an_unknown_format():
    with pytest.raises(UsageError, match="Did you mean tensorboard"):
        logger.configure("log", ["tensorbord"])

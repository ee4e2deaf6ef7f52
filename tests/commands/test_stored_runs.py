"""Runs that an earlier release began go on as they would have under it. tests/data/README.md describes the files."""

import csv
import json
import re
import signal
import tarfile
from importlib.metadata import version
from pathlib import Path

import pytest

from baselines_repro import UsageError, logger, run
from baselines_repro.core import registry
from baselines_repro.core.checkpoints.archive import read_archive
from gail.vae.__main__ import main as vae_main
from tests.support import DATA, assert_all_close, new_default_graph

STORED = {path.name.removesuffix(".tar.xz"): path for path in sorted((DATA / "formats/1/runs").glob("*.tar.xz"))}
# Processors round differently. A step of an optimiser moves a weight by 1e-4 or more.
TOLERANCE = {"atol": 1e-5, "rtol": 1e-4}
CLOCK = re.compile(r"^t$|elapsed|fps|duration|second", re.IGNORECASE)
WORDS = {"": "nan", "True": 1, "False": 0}
ON_MUJOCO = ("BlockSlide2D-v1", "Hopper-v4")
WITH_OTHER_DEFAULTS = ["ppo2-mujoco", "trpo_mpi", "gail", "ddpg-popart", "bdq-unevaluated"]


def unpack(name):
    """Returns the flags that began the run."""
    with tarfile.open(STORED[name]) as archive:
        archive.extractall(filter="data")
    new_default_graph()
    return Path("flags.txt").read_text().split()


def columns_of(path):
    rows = list(csv.DictReader(line for line in path.read_text().splitlines() if not line.startswith("#")))
    return {
        name: [float(WORDS.get(row[name], row[name])) for row in rows] for name in rows[0] if not CLOCK.search(name)
    }


def variables_of(path):
    return read_archive(path)["variables"]


def assert_ended_as_expected(folder="log"):
    """Every variable and column that the release had. A later one may have more."""
    paths = sorted(Path("expected").iterdir())
    assert {".csv", ".zip"} <= {path.suffix for path in paths}
    for path in paths:
        read = columns_of if path.suffix == ".csv" else variables_of
        assert_all_close(read(Path(folder, path.name)), read(path), **TOLERANCE)


def assert_resumed(times=1):
    assert len(re.findall(r"Resuming after [1-9]", Path("log/log.txt").read_text())) == times
    task = json.loads(Path("log/config.json").read_text()).get("env")
    if task in ON_MUJOCO and version("mujoco").startswith("3."):
        pytest.skip("The run resumed, but its expected numbers come from MuJoCo 4, whose physics differs.")
    assert_ended_as_expected()


def test_every_algorithm_has_a_stored_run():
    stored = {re.split(r"[-.]", path.name)[0] for path in DATA.glob("formats/*/runs/*.tar.xz")}
    assert stored == {*registry.ALGORITHMS, "vae"}


@pytest.mark.parametrize("name", STORED)
def test_the_command_that_began_a_run_resumes_it(name):
    main = vae_main if name == "vae" else run.main
    main([*unpack(name), "--resume"])
    assert_resumed()


@pytest.mark.parametrize("name", WITH_OTHER_DEFAULTS)
def test_a_run_resumes_from_its_folder_alone(name):
    unpack(name)
    run.main(["--config=log", "--resume"])
    assert_resumed()


@pytest.mark.parametrize("name", ["ddpg", "ppo1"])
def test_a_run_keeps_its_settings_when_it_is_stopped_again(name, monkeypatch):
    flags, write_row = [*unpack(name), "--resume"], logger.Logger.dumpkvs

    def write_row_and_stop(self):
        signal.raise_signal(signal.SIGTERM)
        return write_row(self)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(logger.Logger, "dumpkvs", write_row_and_stop)
        run.main(flags)
    logger.reset()
    new_default_graph()
    run.main(flags)
    assert_resumed(times=2)


@pytest.mark.parametrize("name", ["ddpg", "ppo1"])
def test_a_run_is_repeated_from_its_config(name):
    unpack(name)
    run.main(["--config=log", "--log_path=again"])
    assert_ended_as_expected("again")


@pytest.mark.parametrize("flag", ["--original_values=False", "--count_every_step=True"])
def test_a_run_does_not_resume_with_todays_defaults(flag):
    with pytest.raises(UsageError, match=f"{flag.partition('=')[0]} was"):
        run.main([*unpack("ddpg"), "--resume", flag])

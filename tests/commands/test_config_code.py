"""A config may record a setting that names the user's code, but only the command line may have it imported."""

import json
from pathlib import Path

import pytest

from baselines_repro import UsageError
from baselines_repro.commands import run_arguments


@pytest.mark.parametrize("alg", ["moac", "ppo2"])
def test_a_setting_that_names_code_must_be_typed_again(alg):
    Path("config.json").write_text(json.dumps({"alg": alg, "settings": {"modes": "mine:regions"}}))
    flags = ["--config", "config.json", "--alg", "moac"]
    with pytest.raises(UsageError, match="Add: --modes mine:regions"):
        run_arguments.parse(flags)
    assert run_arguments.parse([*flags, "--modes=mine:regions"])[1] == {"modes": "mine:regions"}

import inspect

import pytest

import deepq_branching
from baselines_repro import deepq
from baselines_repro.core.settings import help_of


@pytest.mark.parametrize("learn", [deepq.learn, deepq_branching.learn])
def test_every_argument_has_help(learn):
    assert inspect.signature(learn).parameters.keys() - help_of(learn).keys() <= {"env", "network_kwargs"}

"""What a worker process has to import, and where pickles look for our wrappers."""

import pickle

import gymnasium

from baselines_repro.common.wrappers import FlattenObservation
from tests.support import python

_IMPORT_ALL = """
import importlib, pkgutil, sys
from baselines_repro.core import envs
for module in pkgutil.walk_packages(envs.__path__, envs.__name__ + "."):
    importlib.import_module(module.name)
import baselines_repro.common.cmd_util, baselines_repro.stable_api.common.vec_env
print(sorted(sys.modules.keys() & {"tensorflow", "mpi4py"}))
"""


def test_environments_import_neither_tensorflow_nor_mpi4py():
    assert python("-c", _IMPORT_ALL).stdout == "[]\n"


def test_a_pickle_may_name_flatten_observation_among_the_basic_wrappers():
    pickled = pickle.dumps(FlattenObservation(gymnasium.make("Blackjack-v1")), protocol=0)
    here, there = (
        f"baselines_repro.core.envs.{module}\nFlattenObservation" for module in ("adapter", "wrappers.basic")
    )
    assert here.encode() in pickled
    assert pickle.loads(pickled.replace(here.encode(), there.encode())).reset()[0].shape == (45,)

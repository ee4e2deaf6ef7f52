"""A task that goes wrong as $FAULT says: "WHAT WHEN RANK", such as "kill step 1"."""

import itertools
import os
import resource
import signal
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np

from baselines_repro.commands import run_state
from baselines_repro.core.checkpoints.archive import Later
from baselines_repro.core.launch import rank_on_host

FAULTY_STEP = 40
WHAT, WHEN, RANK = os.getenv("FAULT", "nothing never 0").split()


def is_due(moment):
    return (moment, str(rank_on_host())) == (WHEN, RANK)


def go_wrong():
    match WHAT:
        case "raise":
            raise RuntimeError("the simulator broke")
        case "exit":
            sys.exit(0)
        case "_exit":
            os._exit(0)
        case "kill":
            signal.raise_signal(signal.SIGKILL)
        case "orphan":
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(600)
        case "quota":
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        case "fill":
            os.system("cat /dev/zero > log/filler 2> /dev/null" if Path("log").is_mount() else "false")
    return np.zeros(1)


class Faulty(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self):
        self.steps = 0
        if is_due("make"):
            go_wrong()

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        found = {"observation": 0.0, "reward": 1.0}
        if self.steps == FAULTY_STEP and is_due("step"):
            go_wrong()
            # The square of this reward is too large for a float32.
            found |= {"reward": 1e38} if WHAT == "loss" else {WHAT: np.nan if WHAT == "observation" else np.inf}
        return np.full(1, found["observation"], np.float32), found["reward"], self.steps % 7 == 0, False, {}


def _fail_inside_the_third(write_archive):
    calls = itertools.count(1)
    return lambda target, contents: write_archive(
        target, contents | {"end": Later(go_wrong) if next(calls) == 3 else 0}
    )


if is_due("import"):
    go_wrong()
if is_due("checkpoint"):
    run_state.write_archive = _fail_inside_the_third(run_state.write_archive)

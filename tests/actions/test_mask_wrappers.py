"""No wrapper or advice of ours loses a mask on the way to the policy."""

import numpy as np
import pytest
from gymnasium import spaces

from baselines_repro import DQN, HER, UsageError, load
from baselines_repro.common.vec_env import VecExtractDictObs, VecNormalize
from baselines_repro.core.envs.goals import KEYS
from baselines_repro.stable_api.gail import generate_expert_traj
from gail import save_demonstrations
from gail.adversary import TransitionClassifier
from gail.dataset import Mujoco_Dset
from tests.actions.short_runs import learn
from tests.actions.tasks import Doors, DoorsByKey, DoorsByMethod
from tests.support import batch_of


def test_extracting_a_key_keeps_the_mask():
    env = VecExtractDictObs(VecNormalize(batch_of(DoorsByKey)), "seen")
    learn("a2c", env).save("policy.zip")  # The task raises on an illegal action.
    assert load("policy.zip").predict([0.5, 0.5], action_masks=[0, 0, 0, 1, 0])[0] == 3


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("by_key", [False, True])
def test_her_refuses_a_mask(by_key, batched):
    task, mask = (Doors(), {"action_mask": spaces.MultiBinary(5)}) if by_key else (DoorsByMethod(), {})
    task.observation_space = spaces.Dict(dict.fromkeys(KEYS, task.observation_space) | mask)
    with pytest.raises(UsageError, match="HER cannot honour this task's action mask"):
        HER("MlpPolicy", batch_of(lambda: task) if batched else task, DQN)


def test_imitation_names_the_mask_since_flattening_would_lose_it():
    env = batch_of(DoorsByMethod)
    save_demonstrations("expert.npz", [np.zeros((4, 2))], [np.arange(4)])
    for attempt in (
        lambda: TransitionClassifier(env, 4),
        lambda: Mujoco_Dset("expert.npz").fit(env, needs_actions=True),
        lambda: generate_expert_traj(lambda observation: 0, env=env, n_episodes=1),
    ):
        with pytest.raises(UsageError, match="has an action mask"):
            attempt()

"""VecNormalize on nested observations, its two ways with rewards, and freezing."""

import io

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from baselines_repro import UsageError
from baselines_repro.commands import run_arguments, run_normalizing
from baselines_repro.common.vec_env import DummyVecEnv, VecExtractDictObs, VecNormalize
from baselines_repro.core.envs.part_stats import normalize_as_saved
from baselines_repro.core.envs.recipe import recipe_of
from baselines_repro.core.envs.running_stats import SharedMeanStd
from baselines_repro.core.envs.vector.normalize import frozen_normalizer
from baselines_repro.core.masks import with_mask
from baselines_repro.core.nests import leaves, map_nest
from baselines_repro.core.training import fast_rollout
from baselines_repro.stable_api.common import vec_env as stable

MIXED = spaces.Dict(
    speed=spaces.Box(100, 200, (2,)),
    arm=spaces.Tuple([spaces.Box(-9, -1, (3,)), spaces.Discrete(4), spaces.Box(0, 50, (2,), np.int64)]),
    camera=spaces.Box(0, 255, (4, 4, 1), np.uint8),
    depth=spaces.Box(0, 9, (16, 16)),
    action_mask=spaces.Box(0.5, 1, (2,)),
)


class Random(gymnasium.Env):
    action_space = spaces.Discrete(2)

    def __init__(self, space):
        self.observation_space = space
        space.seed(0)

    def reset(self, seed=None, options=None):
        super().reset(seed=0 if self._np_random is None else None)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), self.np_random.normal(5, 2), self.np_random.random() < 0.1, False, {}


def batch(space=MIXED):
    return DummyVecEnv([lambda: Random(space)] * 2)


def play(venv, steps=150):
    """The raw observations and rewards, and the last step as it came out."""
    venv.reset()
    observations, rewards = [venv.old_obs], []
    for _ in range(steps):
        step = venv.step([0, 0])
        observations.append(venv.old_obs)
        rewards.append(venv.old_rews)
    return map_nest(lambda *parts: np.concatenate(parts), *observations), np.concatenate(rewards), step


def assert_same(nest, other):
    for part, expected in zip(leaves(nest), leaves(other), strict=True):
        np.testing.assert_array_equal(part, expected)


def test_only_vectors_of_floats_are_normalised_by_default():
    venv = VecNormalize(batch())
    raw, _, (seen, *_) = play(venv)
    assert list(venv.ob_rms) == ["arm/0", "speed"] and venv.observation_space == MIXED
    for shown, values in ((seen["speed"], raw["speed"]), (seen["arm"][0], raw["arm"][0])):
        np.testing.assert_allclose(shown, (values[-2:] - values.mean(0)) / values.std(0), atol=1e-3)
    for key in ("camera", "depth", "action_mask"):
        assert seen[key] is venv.old_obs[key]
    assert_same(seen["arm"][1:], venv.old_obs["arm"][1:])


def test_chosen_keys_are_clipped_saved_and_applied_as_they_were():
    venv = stable.VecNormalize(batch(), norm_obs_keys=["arm", "arm/2"], clip_obs=0.5, reward_mode="standardize")
    _, _, (seen, *_) = play(venv)
    assert list(venv.obs_rms) == ["arm/0", "arm/2"] and venv.observation_space["arm"][2].dtype == np.float32
    assert np.abs(seen["arm"][0]).max() == 0.5 and seen["speed"].min() > 100
    venv.save(file := io.BytesIO())
    loaded = stable.VecNormalize.load(io.BytesIO(file.getvalue()), batch())
    assert loaded.normalize_reward(np.array([7.0])) == venv.normalize_reward(np.array([7.0]))
    assert_same(loaded.normalize_obs(venv.get_original_obs()), seen)
    assert_same(frozen_normalizer(batch(), venv.describe()).normalize_obs(venv.old_obs), seen)
    assert_same(normalize_as_saved(venv.describe(), venv.old_obs), seen)
    recipe = recipe_of(VecExtractDictObs(venv, "arm"))
    assert_same(normalize_as_saved(venv.describe(), venv.old_obs["arm"], recipe["vector_wrappers"]), seen["arm"])
    with pytest.raises(UsageError, match="the keys that they came from"):
        VecNormalize(batch(), ret=False).load_statistics(venv.describe())
    with pytest.raises(UsageError, match="reward_mode='standardize'"):
        VecNormalize(batch(), ob=False).load_statistics(venv.describe())


def test_a_box_is_normalised_the_same_with_a_mask_beside_it():
    venv = VecNormalize(batch(with_mask(spaces.Box(0, 9, (3,), np.int64), spaces.MultiBinary(2))))
    _, _, (seen, *_) = play(venv)
    plain = frozen_normalizer(batch(spaces.Box(0, 9, (3,), np.int64)), venv.describe())
    assert_same(seen["task_observation"], plain.normalize_obs(venv.old_obs["task_observation"]))
    assert seen["action_mask"] is venv.old_obs["action_mask"]
    assert venv.observation_space["task_observation"].dtype == np.float32


@pytest.mark.parametrize("kind", [VecNormalize, stable.VecNormalize])
def test_standardised_rewards_lose_their_mean(kind):
    _, rewards, (_, shown, *_) = play(kind(batch(), reward_mode="standardize"))
    np.testing.assert_allclose(shown, (rewards[-2:] - rewards.mean()) / rewards.std(), atol=1e-4)


def test_statistics_freeze_after_so_many_steps_even_across_a_restore():
    first, second = (VecNormalize(batch(), freeze_after=20) for _ in range(2))
    play(first, 4)
    second.load_state_dict(first.state_dict())
    play(second, 30)
    assert not second.training and round(second.ret_rms.count) == 20


def test_merging_counts_every_sample_once():
    data, ranks = np.random.default_rng(0).normal(3, 2, (3, 2, 5, 4)), [SharedMeanStd(0.0, (4,)) for _ in range(3)]
    for batches in data:
        for statistics, own in zip(ranks, batches, strict=False):  # The last rank has none.
            statistics.update(own)
        offers = [statistics.offer() for statistics in ranks]
        for statistics in ranks:
            statistics.merge(offers)
    for statistics in ranks:
        assert statistics.count == 30
        np.testing.assert_allclose([statistics.mean, statistics.var], [data.mean((0, 1, 2)), data.var((0, 1, 2))])


def test_the_lane_gives_way_to_what_it_does_not_implement():
    def is_taken(**options):
        return fast_rollout._is_plain_normalizer(VecNormalize(batch(MIXED["speed"]), **options))

    assert is_taken(clipob=3)
    assert not (is_taken(reward_mode="standardize") or is_taken(freeze_after=9) or is_taken(shared=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"norm_obs_keys": ["sped"]}, "Did you mean speed"),
        ({"norm_obs_keys": "speed"}, "are a list"),
        ({"norm_obs_keys": ["action_mask"]}, "never normalised"),
        ({"norm_obs_keys": ["arm/1"]}, "Only a Box"),
        ({"norm_obs_keys": ["speed"], "ob": False}, "Leave one out"),
        ({"reward_mode": "both"}, "scale, standardize"),
        ({"reward_mode": "standardize", "ret": False}, "Leave one out"),
        ({"freeze_after": -1}, "whole number"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        VecNormalize(batch(), **options)


def test_flags_reach_the_normaliser():
    flags = "--normalize_keys speed,camera --normalize_rewards standardize --normalize_clip_obs 3 --normalize_shared"
    args, _ = run_arguments.parse([*flags.split(), "--normalize_freeze_after=1e3"])
    venv = run_normalizing.normalized(batch(), args)
    assert args.normalize and list(venv.ob_rms) == ["camera", "speed"]
    assert (venv.reward_mode, venv.clipob, venv.shared, venv.freeze_after) == ("standardize", 3, True, 1000)
    assert run_normalizing.normalized(batch(), run_arguments.parse(["--normalize_keys=none"])[0]).ob_rms is None
    for bad in ("--normalize False --normalize_keys a", "--normalize_clip_obs 0", "--alg sac --normalize_shared"):
        with pytest.raises(UsageError, match="--normalize_"):
            run_arguments.parse(bad.split())

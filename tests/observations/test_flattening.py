"""A policy that was trained on a flattened Dict takes the dictionary too."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from baselines_repro import A2C, UsageError, load
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.core.envs.recipe import recipe_of
from baselines_repro.core.envs.wrappers.basic import FlattenObservation
from tests.observations.tasks import Sensors
from tests.support import batch_of

SPACE = spaces.Dict(speed=spaces.Box(50, 60, (2,)), gear=spaces.Discrete(3), arm=spaces.Dict(bend=spaces.Box(0, 1, ())))


class Masked(Sensors):
    def action_masks(self):
        return [True, False, True]


@pytest.mark.parametrize("masked", [False, True])
def test_predict_takes_the_dictionary_or_the_vector(masked):
    task = gymnasium.wrappers.FlattenObservation(Masked(SPACE)) if masked else FlattenObservation(Sensors(SPACE, True))
    A2C("MlpPolicy", VecNormalize(batch_of(lambda: task)), seed=0).learn(5).save("policy.zip")
    raw = [SPACE.sample() for _ in range(8)]
    vectors = np.array([spaces.flatten(SPACE, each) for each in raw])

    def predict(observations, *rows):
        masks = np.tile([True, False, True], (*rows, 1)) if masked else None
        return load("policy.zip", seed=0).predict(observations, deterministic=False, action_masks=masks)[0]

    np.testing.assert_array_equal(predict(raw, 8), predict(vectors, 8), strict=True)
    np.testing.assert_array_equal(predict(raw[0]), predict(vectors[0]), strict=True)
    with pytest.raises(UsageError, match="lacks 'gear'"):
        predict({key: part for key, part in raw[0].items() if key != "gear"})


def test_a_part_that_no_file_can_describe_is_still_flattened():
    batch = batch_of(lambda: FlattenObservation(Sensors(spaces.Dict(word=spaces.Text(3)))))
    assert batch.reset().shape == (1, 3) and "flattened" not in recipe_of(batch)

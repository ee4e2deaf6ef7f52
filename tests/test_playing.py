"""What a policy is shown while it is scored, by the command and during training."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from baselines_repro.commands import episodes
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.core.envs.recipe import follow_vector_wrappers, recipe_of
from baselines_repro.core.training import playing
from tests.on_policy.tasks import Clock
from tests.support import batch_of


def by_the_command(predict, venv):
    played = episodes.play(SimpleNamespace(_policy=SimpleNamespace(predict=predict)), venv, venv.envs[0], True)
    return list(itertools.islice(played, 2))


def during_training(predict, venv):
    return playing.play(predict, venv, 2, 100, None)


@pytest.mark.parametrize("play", [by_the_command, during_training])
def test_a_recurrent_policy_gets_its_state_back_and_is_told_where_episodes_start(play):
    given = []

    def predict(observations, state, starts, deterministic=True):
        given.append((state, starts is not None and starts[0]))
        return np.zeros(1, int), len(given)

    play(predict, batch_of(Clock))
    assert given == [(None, False), (1, False), (2, False), (3, True), (4, False), (5, False)]


def test_saved_statistics_do_not_move_as_it_plays():
    training = VecNormalize(batch_of(Clock))
    training.ob_rms.mean, training.ob_rms.var = np.array([10.0]), np.array([4.0])
    venv = follow_vector_wrappers(batch_of(Clock), recipe_of(training)["vector_wrappers"], training.describe())
    shown = [venv.reset(), *(venv.step([0])[0] for _ in range(3))]
    np.testing.assert_allclose(np.ravel(shown), [-5, -4.5, -4, -5])

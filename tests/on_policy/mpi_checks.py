"""For two ranks."""

import numpy as np
import pytest
from mpi4py import MPI

from baselines_repro import PPO1, UsageError
from tests.on_policy.support import STEPS, train, watch, weights_of
from tests.on_policy.tasks import Walk
from tests.on_policy.test_values import scale_in
from tests.support import assert_all_equal, batch_of

WORLD = MPI.COMM_WORLD

if __name__ == "__main__":
    settings = {"normalize_values": True, "num_virtual_goals": 2, "update_period": 2}
    for compiled in (False, True):
        with pytest.MonkeyPatch.context() as patch:
            seen = watch(patch)
            # Rank 1 finds no virtual goal.
            model = train(
                "ppo2", batch_of(Walk), 4, min_segment_speed=9 * WORLD.rank, compile_updates=compiled, **settings
            )
        assert any(each.used[STEPS:].any() for each in seen) == (WORLD.rank == 0)
        assert_all_equal(*WORLD.allgather(weights_of(model)))
        targets = np.concatenate([each.returns[each.used] * scale_in(each.weights) for each in seen])
        np.testing.assert_allclose(scale_in(weights_of(model)), np.concatenate(WORLD.allgather(targets)).std(), 1e-5)
    with pytest.raises(UsageError, match="same warm-up"):
        train("ppo2", batch_of(Walk), 4, warm_up_steps=STEPS * WORLD.rank)
    model, counts = PPO1("MlpPolicy", "CartPole-v1", timesteps_per_actorbatch=4, optim_batchsize=4), []
    assert model.learn(16).num_timesteps == 16
    model.learn(8, lambda *_: counts.append(model.num_timesteps), reset_num_timesteps=False)
    assert counts == [18, 20, 22, 24]
    print("passed")

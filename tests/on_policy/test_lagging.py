import numpy as np
import pytest

from baselines_repro import UsageError
from baselines_repro.common.vec_env import VecNormalize
from tests.on_policy.support import STEPS, WAYS, actor_critic_of, train, watch, weights_of
from tests.on_policy.tasks import Clock
from tests.support import Rows, assert_all_equal, batch_of

CASES = [
    *((way, {}) for way in WAYS),
    ("PPO2", {"recurrent": True}),  # These act through the graph, and not from a snapshot.
    ("a2c", {"recurrent": True}),
    ("ppo2", {"compile_updates": True}),
    ("a2c", {"compile_updates": True}),
]


@pytest.mark.parametrize(("way", "settings"), CASES)
def test_the_weights_that_act_are_refreshed_every_few_updates(way, settings, monkeypatch):
    seen = watch(monkeypatch)
    model = train(way, batch_of(Clock), 7, update_period=3, **settings)
    learners = [*(each.weights for each in seen), weights_of(model)]
    assert len({b"".join(value.tobytes() for value in weights.values()) for weights in learners}) == 8

    for each, acting in zip(seen, [0, 0, 0, 3, 3, 3, 6], strict=True):
        actor_critic_of(model).weights.set(learners[acting])
        start, state = np.flatnonzero(each.rollout.episode_starts)[0], model.initial_state
        for row in (start, start + 1):
            _, values, state, _ = model.step(each.rollout.observations[row][None], state, [row == start])
        np.testing.assert_allclose(each.rollout.values[row], values[0], atol=2e-7, rtol=1e-6)


def test_a_step_callback_sees_the_learner_and_changes_nothing():
    def trained(callback):
        model = train("PPO2", batch_of(Clock), 0, recurrent=True, update_period=4)
        return weights_of(model.learn(3 * STEPS, callback))

    values = set()
    watched = trained(lambda names, _: values.add(names["self"].get_parameters()["model/vf/b:0"].item()))
    assert_all_equal(watched, trained(None))
    assert len(values) == 3


@pytest.mark.parametrize("way", WAYS)
def test_only_the_normalisers_learn_in_the_warm_up(way, monkeypatch):
    seen, env = watch(monkeypatch), VecNormalize(batch_of(Clock))
    more = {"tensorboard_log": "tb", "verbose": 1} if way.isupper() else {"log_interval": 1}
    train(way, env, 4, warm_up_steps=2 * STEPS + 1, normalize_values=True, **more)
    (first,) = seen
    moments = next(value for name, value in first.weights.items() if "moments" in name)
    assert moments[2] == 4 * STEPS == round(env.ob_rms.count) - 1
    untrained = weights_of(train(way, VecNormalize(batch_of(Clock)), 0))
    assert_all_equal({name: first.weights[name] for name in untrained}, untrained)


def test_a_class_that_goes_on_counting_warms_up_once(monkeypatch):
    seen, log = watch(monkeypatch), Rows()
    model = train("A2C", batch_of(Clock), 1, warm_up_steps=2 * STEPS, verbose=1)
    assert "the policy is not trained" in log.text
    model.learn(3 * STEPS, reset_num_timesteps=False)
    assert len(seen) == 2


@pytest.mark.parametrize("settings", [{"update_period": 0}, {"update_period": 1.5}, {"warm_up_steps": -1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(UsageError, match=f"{next(iter(settings))} must be a whole number"):
        train("PPO2", batch_of(Clock), 1, **settings)

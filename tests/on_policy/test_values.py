import numpy as np
import pytest

from baselines_repro import PPO2, UsageError, evaluate, logger, run
from tests.on_policy.support import STEPS, WAYS, train, watch, weights_of
from tests.on_policy.tasks import Clock
from tests.support import ROOT, batch_of, new_default_graph

TIMES = np.float32([[0], [1], [2]])


def scale_in(weights):
    (scale,) = (value for name, value in weights.items() if "normalize_values/scale" in name)
    return scale


def paying(pay=100.0):
    return batch_of(lambda: Clock(pay))


@pytest.mark.parametrize("way", WAYS)
def test_the_critic_works_in_deviations_of_its_targets(way, monkeypatch):
    seen = watch(monkeypatch, change=None)
    model = train(way, paying(), 3, normalize_values=True)
    scales = [scale_in(each.weights) for each in seen]
    targets = [each.returns * scale for each, scale in zip(seen, scales, strict=True)]
    np.testing.assert_allclose(scales, [np.std(targets[: count + 1]) for count in range(3)], rtol=1e-5)
    np.testing.assert_allclose([targets[0][2], targets[0][5]], 100, rtol=1e-5)  # An episode's last steps.
    outputs = model.act_model.value(seen[2].rollout.observations)
    np.testing.assert_allclose(seen[2].rollout.values * scales[2], outputs * scales[1], rtol=1e-4)
    for values in (model.value(TIMES), model.step(TIMES)[1]):
        np.testing.assert_allclose(values, model.act_model.value(TIMES) * scales[2], rtol=1e-5)


def test_targets_are_clipped_about_their_mean_and_the_statistics_freeze(monkeypatch):
    seen = watch(monkeypatch)
    settings = {"normalize_values": True, "clip_value_targets": 0.5, "freeze_values_after": 2 * STEPS}
    train("a2c", paying(), 4, **settings)
    first, second, *later = (scale_in(each.weights) for each in seen)
    assert first != second and later == [second, second]
    assert np.ptp(seen[0].returns) == pytest.approx(1) and seen[0].returns.min() > 1


def test_a_class_saves_the_scale_and_can_take_it_up_late():
    model = train("PPO2", paying(), 1)
    model.normalize_values = True
    model.learn(STEPS).save("model.zip")
    loaded = PPO2.load("model.zip", paying(1.0), freeze_values_after=0)
    np.testing.assert_equal(loaded.value(TIMES), model.value(TIMES))
    assert scale_in(weights_of(loaded.learn(STEPS))) == scale_in(weights_of(model)) > 10


def test_a_function_loads_files_with_and_without_the_scale():
    for name, normalizes in (("plain.zip", False), ("scaled.zip", True)):
        (model := train("ppo2", paying(), 1, normalize_values=normalizes)).save(name)
        loaded = train("ppo2", paying(), 0, normalize_values=True, load_path=name)
        np.testing.assert_equal(loaded.value(TIMES), model.value(TIMES))
    np.testing.assert_equal(train("ppo2", paying(), 0, load_path="scaled.zip").value(TIMES), model.value(TIMES))
    with pytest.raises(UsageError, match="normalize_values"):
        train("ppo2", paying(), 0, normalize_values=False, load_path="scaled.zip")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"clip_value_targets": 5}, "only with normalize_values"),
        ({"freeze_values_after": 0}, "only with normalize_values"),
        ({"normalize_values": "yes"}, "True or False"),
        ({"normalize_values": True, "clip_value_targets": 0}, "pass None"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        train("a2c", paying(), 1, **settings)


PENDULUM = "--nminibatches=32 --noptepochs=10 --lr=1e-3 --gamma=0.95 --value_network=copy"


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_it_lets_ppo_learn_from_large_rewards(seed, record_property):
    def score(normalizes):
        new_default_graph()
        flags = f"--env Pendulum-v1 --num_timesteps 1e5 {PENDULUM} --seed {seed} --normalize_values={normalizes}"
        run.main([*flags.split(), f"--log_path={normalizes}"])
        logger.reset()
        return evaluate.main([str(normalizes), "--episodes=20"])["mean_return"]

    assert PENDULUM in (ROOT / "docs/normalizing.md").read_text()
    plain, normalized = score(False), score(True)
    record_property("return", (plain, normalized))
    assert normalized > max(-400, plain + 200)

import dataclasses

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from baselines_repro import PPO2, UsageError, evaluate, logger, run
from baselines_repro.common.vec_env import SubprocVecEnv, VecExtractDictObs, VecFrameStack, VecNormalize
from baselines_repro.core.agents.virtual_goals import draw_segments
from baselines_repro.core.envs.tasks.goal_driving import GoalDriving
from baselines_repro.core.envs.wrappers.basic import FlattenObservation, RewardScaler
from baselines_repro.ppo2.model import Model
from tests.on_policy.support import STEPS, WAYS, train, watch, weights_of
from tests.on_policy.tasks import MaskedWalk, Walk
from tests.support import ROOT, Rows, assert_all_close, batch_of, new_default_graph


def virtual_segments(seen, envs):
    """The rows of each."""
    rows = np.arange(len(seen.used)).reshape(-1, STEPS)[envs:]
    segments = [own[seen.used[own]] for own in rows if seen.used[own].any()]
    assert segments and seen.used[: envs * STEPS].all()
    return segments


def test_segments_stay_in_their_episodes_and_beta_favours_late_steps():
    np.random.seed(0)
    starts = np.array([[0, 0, 0, 1, 0, 0, 0], [1, 0, 0, 0, 0, 1, 0]], bool)
    every = [(0, 0, 1), (0, 3, 4), (0, 3, 5), (1, 0, 1), (1, 0, 2), (1, 0, 3)]
    assert sorted(draw_segments(starts, 99, 0, least_steps=2)) == every
    assert sorted(draw_segments(starts, 99, 0, least_steps=3)) == [(0, 3, 5), (1, 0, 2), (1, 0, 3)]
    drawn = [draw_segments(starts, 1, 0.5, 2)[0] for _ in range(3000)]
    weights = np.exp([0.5 * last for _, _, last in every])
    np.testing.assert_allclose([drawn.count(each) / 3000 for each in every], weights / weights.sum(), atol=0.03)


@pytest.mark.parametrize("way", WAYS)
def test_a_segment_is_told_and_judged_for_the_goal_that_it_reached(way, monkeypatch):
    seen = watch(monkeypatch, change=None)
    plain_returns = {"lam": 1.0} if way.lower() == "ppo2" else {}
    model = train(way, batch_of(Walk, 2), 1, num_virtual_goals=4, gamma=0.5, **plain_returns)
    rollout, shown = seen[0].rollout, {key: part[:, 0] for key, part in seen[0].rollout.observations.items()}
    assert (shown["desired_goal"][: 2 * STEPS] == -5).all()
    segments = virtual_segments(seen[0], 2)
    assert len(segments) == 4
    for rows in segments:
        goal = shown["achieved_goal"][rows[-1]] + 1 + rollout.actions[rows[-1]]
        assert shown["achieved_goal"][rows[0]] == 0 and (shown["desired_goal"][rows] == goal).all()
        np.testing.assert_equal(shown["offset"][rows], goal - shown["achieved_goal"][rows])
        np.testing.assert_allclose(seen[0].returns[rows][::-1], 5 * 0.5 ** np.arange(len(rows)) - 2, atol=1e-5)
    np.testing.assert_allclose(rollout.values, model.value(rollout.observations), atol=1e-5)
    assert_judged_by(model, rollout)


def assert_judged_by(model, rollout):
    chances = np.exp(-rollout.neglogp)
    actions, _, _, neglogp = model.step(rollout.observations)
    np.testing.assert_allclose(np.where(actions == rollout.actions, chances, 1 - chances), np.exp(-neglogp), atol=1e-6)


def test_log_probabilities_can_be_those_for_the_real_goal(monkeypatch):
    seen = watch(monkeypatch, change=None)
    train("ppo2", batch_of(Walk), 1, num_virtual_goals=2, keep_log_probabilities=True)
    real, *virtual = seen[0].rollout.neglogp.reshape(3, STEPS)
    np.testing.assert_equal(virtual, [real, real])


@pytest.mark.parametrize(
    ("way", "settings"),
    [*((way, {}) for way in WAYS), *((way, {"compile_updates": True}) for way in ("ppo2", "a2c"))],
)
def test_steps_outside_a_segment_are_not_learnt_from(way, settings, monkeypatch):
    def trained(spoilt):
        def change(batch):
            rollout, rows = batch.rollout, spoilt(batch.used)
            rollout = dataclasses.replace(rollout, actions=np.where(rows, 1 - rollout.actions, rollout.actions))
            return batch._replace(rollout=rollout, returns=batch.returns + 7 * rows)

        with monkeypatch.context() as patch:
            watch(patch, change)
            return weights_of(train(way, batch_of(Walk), 12, num_virtual_goals=2, **settings))

    clean = trained(np.zeros_like)
    assert_all_close(trained(np.logical_not), clean, atol=1e-6)
    with pytest.raises(AssertionError):
        assert_all_close(trained(lambda used: used & (np.arange(len(used)) >= STEPS)), clean, atol=1e-4)


def test_goals_are_rewritten_under_flattening_stacking_and_normalising(monkeypatch):
    seen = watch(monkeypatch, change=None)
    batch = batch_of(lambda: RewardScaler(FlattenObservation(Walk()), 2))
    env = VecNormalize(VecFrameStack(batch, 2), freeze_after=0, clipob=99)
    env.ob_rms.mean, env.ob_rms.var, env.ret_rms.var = np.ones(6), np.full(6, 4.0), 9.0
    train("ppo2", env, 3, num_virtual_goals=3)
    for each in seen:
        for rows in virtual_segments(each, 1):
            before, now = np.rint(each.rollout.observations[rows] * 2 + 1).reshape(-1, 2, 3).swapaxes(0, 1)
            goal = now[-1, 0] + 1 + each.rollout.actions[rows[-1]]
            np.testing.assert_equal(now[:, 1:].T, [np.full(len(rows), goal), goal - now[:, 0]])
            np.testing.assert_equal(before[1:], now[:-1])
            assert before[0, 1] == (goal if now[0, 0] else 0)
            np.testing.assert_allclose(each.rollout.rewards[rows] * 3 / 2, [-1] * (len(rows) - 1) + [3], rtol=1e-5)


@pytest.mark.parametrize("way", ["ppo2", "a2c", "PPO2", "ACKTR"])
def test_recurrent_policies_masks_and_workers(way, monkeypatch):
    seen, env = watch(monkeypatch), SubprocVecEnv([MaskedWalk] * 2)
    train(way, env, 3, recurrent=True, num_virtual_goals=2)
    env.close()
    for each in seen:
        virtual_segments(each, 2)
        assert np.isfinite(each.returns).all() and each.rollout.neglogp.max() < 5
        assert (each.rollout.neglogp[each.used] < 1e-6).any()  # Where only one action is legal.


def test_segments_that_are_too_slow_give_a_warning_and_nothing_else(monkeypatch):
    seen, log = watch(monkeypatch), Rows()
    model = train("a2c", batch_of(Walk), 20, num_virtual_goals=2, min_segment_speed=2.5)
    assert not any(each.used[STEPS:].any() for each in seen)
    assert "20 rollouts have given no virtual goal" in log.text
    assert model._model.scheduler.n == 20 * STEPS


@pytest.mark.parametrize(
    ("way", "make", "settings", "message"),
    [
        ("ppo2", lambda: batch_of("CartPole-v1"), {}, "needs a goal task.*has the observations Box"),
        ("a2c", lambda: VecExtractDictObs(batch_of(Walk), "offset"), {}, "cannot rewrite what VecExtractDictObs"),
        ("ppo2", lambda: batch_of(Walk), {"min_segment_steps": 9}, "at least 9 steps"),
        ("ppo2", lambda: batch_of(Walk), {"nminibatches": 16}, "Each virtual goal counts as an environment"),
        ("ppo2", lambda: batch_of(Walk), {"model_fn": Model}, "cannot work through a model_fn"),
        ("a2c", lambda: batch_of(Walk), {"keep_log_probabilities": True}, "ratio in the loss of PPO2"),
        ("PPO2", lambda: batch_of(Walk), {"num_virtual_goals": -1}, "whole number of at least 0"),
        ("A2C", lambda: batch_of(Walk), {"num_virtual_goals": 0, "virtual_goal_beta": 1}, "only with num_virtual"),
        ("ACKTR", lambda: batch_of(Walk), {"num_virtual_goal": 1}, "Did you mean num_virtual_goals"),
    ],
)
def test_what_cannot_work_is_refused(way, make, settings, message):
    with pytest.raises(UsageError, match=message):
        train(way, make(), 1, **{"num_virtual_goals": 2} | settings)


def test_long_rollouts_are_warned_of():
    log = Rows()
    env = batch_of(lambda: gymnasium.wrappers.TimeLimit(Walk(), 4))
    PPO2("MlpPolicy", env, n_steps=64, num_virtual_goals=1, verbose=1).learn(64)
    assert "rollouts of about 4 steps" in log.text


def test_the_driving_task_shows_posts_and_pays_only_at_the_goal():
    check_env(env := GoalDriving(), skip_render_check=True)
    for post, is_crash in (([0.3, 0.15], False), ([0.3, 0.0], True)):
        env.car, env.goal, env.post_places = np.zeros(4), np.array([0.5, 0.0]), np.array([post])
        steps = [env.step([0, 1])]
        while not steps[-1][2]:
            steps.append(env.step([0, 1]))
        assert [step[1] for step in steps] == [0] * (len(steps) - 1) + [not is_crash]
        camera = steps[0][0]["camera"]
        assert camera[:, :4].max() > 200 and (camera[:, 4:].max() > 200) == is_crash  # The first is to the left.
    np.testing.assert_allclose(steps[0][0]["observation"], [0.5, 1, 0, 0.47, 0, 1, 0], atol=1e-6)
    for_another = env.relabel_observation(steps[0][0], np.array([0.03, 0.2]))["observation"]
    np.testing.assert_allclose(for_another[3:], [0, 0.2, 0, 1], atol=1e-6)


DRIVING = "--env GoalDriving-v0 --num_timesteps 3e4 --num_env 8 --gamma=0.95 --encoders={'camera':'flat'}"
SETTINGS = {
    "ppo2": "--nsteps=32 --lr=1e-3",
    "a2c": "--nsteps=16 --lr=3e-3 --lrschedule=constant --alpha=0.9 --vf_coef=0.1 --normalize_values",
    "acktr": "--nsteps=32",
}


@pytest.mark.slow
@pytest.mark.parametrize(("alg", "seed"), [("ppo2", 0), ("ppo2", 1), ("ppo2", 2), ("a2c", 0), ("acktr", 0)])
def test_hindsight_reaches_more_goals(alg, seed, record_property):
    def success_rate(goals):
        new_default_graph()
        flags = f"{DRIVING} --alg {alg} {SETTINGS[alg]} --seed {seed} --num_virtual_goals={goals} --log_path {goals}"
        run.main(flags.split())
        logger.reset()
        return evaluate.main([str(goals), "--episodes=100", "--seed=1000"])["success_rate"]

    assert SETTINGS[alg] in (ROOT / "docs/hindsight.md").read_text()
    plain, with_hindsight = success_rate(0), success_rate(8)
    record_property("success", (plain, with_hindsight))
    assert with_hindsight > max(0.7, plain + 0.3)

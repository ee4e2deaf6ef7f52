"""Against numbers recorded from branching DQN, at the recordings' stated tolerances."""

import json
import math

import gymnasium
import joblib
import numpy as np
import pytest

import deepq_branching
from baselines_repro.common import tf_util
from baselines_repro.core.acting.choices import Bins
from baselines_repro.core.training.attaching import attached
from baselines_repro.core.training.loop import Hook
from tests.support import DATA, Recording, assert_all_close, make_space, new_default_graph, variables
from tests.tasks import Echo

CASES = sorted(path.stem for path in (DATA / "branching/steps").glob("*.npz"))
ARGUMENTS = ("obs_t", "action", "reward", "obs_tp1", "done", "weight")


def test_every_recording_is_here():
    assert len(CASES) == 20


@pytest.mark.parametrize("case", CASES)
def test_three_steps(case):
    recording, session = Recording(f"branching/steps/{case}"), new_default_graph()
    config = recording.config
    act, train, _, debug = deepq_branching.build_train(
        lambda name: tf_util.BatchInput(config["observation_shape"], name=name),
        deepq_branching.models.mlp_branching(**config["mlp_branching"]),
        **config["build_train"],
    )
    tf_util.initialize()
    assert [name for name in variables(session) if "q_func" in name] == recording["variable_names"].tolist()
    joblib.dump(variables(session, trainable=False) | recording.under("init/"), "initial")
    tf_util.load_variables("initial")

    learner, ambiguous = train.__self__, config.get("update_order_ambiguous")
    for index in (1,) if ambiguous else (1, 2, 3):
        step, close = recording.under(f"step{index}/"), {"rtol": 1e-4, "atol": 1e-4 if index == 2 else 1e-5}
        batch = [step[name] for name in ARGUMENTS]
        feed = learner.feed(*batch)
        np.testing.assert_allclose(debug["q_values"](step["obs_t"]), step["q_t"], **close)
        np.testing.assert_allclose(session.run(list(learner.actor.q), feed), step["q_t"], **close)
        np.testing.assert_allclose(session.run(list(learner.batch.next_values), feed), step["q_tp1_target"], **close)
        np.testing.assert_allclose(session.run(learner.loss, feed), np.mean(step["loss"]), **close)
        np.testing.assert_array_equal(act(step["obs_t"], stochastic=False), step["greedy"])
        np.testing.assert_array_equal(act(step["obs_t"][:1], stochastic=False), step["greedy"][0], strict=False)

        apart = config["build_train"]["losses_version"] in (3, 4)
        gradients = {
            f"{f'grad_branch{branch}' if apart else 'grad'}/{variable.name}": gradient
            for branch, (_, pairs) in enumerate(learner.gradients)
            for gradient, variable in pairs
        }
        expected = {name: value for name, value in step.items() if name.startswith("grad")}
        if expected or index == 1:
            assert gradients.keys() == expected.keys()
            assert_all_close(session.run(gradients, feed), expected, **close)

        np.testing.assert_allclose(train(*batch), step["td_error"], **close)
        if index != 2:
            after = recording.under("ordered1/" if ambiguous else f"after{index}/")
            assert_all_close(variables(session), after, atol=1e-5)


def test_the_loop_keeps_the_recorded_times_priorities_and_weights():
    """The network and its noise cannot be matched by seed, so the recorded draws and errors are put in their place."""
    recording = Recording("branching/loop_trace")
    settings = dict(recording.config)
    env = Echo(make_space(settings.pop("action_space")), settings.pop("episode_length"))
    seen = {"train_t": [], "target_update_t": [-1], "beta": [], "weights": [], "new_priority": []}
    draws, errors = iter(recording["sampled_index"]), iter(recording["td_error"])

    class Watch(Hook):
        def on_start(self, loop):
            agent, buffer = loop.agent, loop.agent.memory.buffer
            sample, update_priorities = buffer.sample, buffer.update_priorities

            def watched_sample(size, beta):
                buffer._tree.find = lambda shares, count: next(draws)
                batch = sample(size, beta)
                for name, value in (("train_t", agent.t), ("beta", beta), ("weights", batch[5])):
                    seen[name].append(value)
                return batch

            def watched_update(slots, priorities):
                seen["new_priority"].append(priorities)
                update_priorities(slots, priorities)

            buffer.sample, buffer.update_priorities = watched_sample, watched_update
            agent._train = lambda *batch: next(errors)
            agent.learner.update_target = lambda: seen["target_update_t"].append(agent.t)

        def on_end(self, loop):
            assert loop.env_runner.steps == len(recording["executed_action"])

    q_func = deepq_branching.models.mlp_branching([8], [8], [8], num_action_branches=2)
    with attached(Watch()):
        deepq_branching.learn_continuous_tasks(
            env, q_func, "toy", "bdq", ".", "now", stop_at_max_timesteps=False, **settings
        )
    assert_all_close(seen, {name: recording[name] for name in seen}, atol=1e-7)


def test_the_stored_index_is_the_originals_but_for_its_slip_on_uneven_bounds():
    recording = Recording("branching/loop_trace")
    bins = Bins(make_space(recording.config["action_space"]), recording.config["num_actions_pad"])
    slip = (bins.space.high + bins.space.low) / bins.widths
    assert slip.tolist() == [0, 2]
    expected = np.maximum(recording["stored_index"] - slip, 0)
    np.testing.assert_array_equal(bins.nearest_indices(recording["executed_action"]), expected)


@pytest.mark.parametrize("joints", [3, 4, 5, 6])
def test_the_reachers_are_as_described(joints):
    facts, name = json.loads((DATA / "branching/reachers.json").read_text()), f"Reacher{joints}DOF-v0"
    env, task, common = gymnasium.make(name), facts["tasks"][name], facts["common"]
    model = env.unwrapped.model
    assert (env.observation_space.shape, env.spec.max_episode_steps) == (
        (task["observation_size"],),
        task["max_episode_steps"],
    )
    assert (env.action_space.low.tolist(), env.action_space.high.tolist()) == ([-0.5] * joints, [0.5] * joints)
    limits = [*task["hinge_limit_plus_minus"], *[task["target_slide_limit_plus_minus"]] * 2]
    np.testing.assert_allclose(model.jnt_range[:, 1] * model.jnt_limited, [limit or 0 for limit in limits])
    assert model.dof_armature.tolist() == model.dof_damping.tolist() == [1] * joints + [0, 0]
    assert (env.unwrapped.dt, model.actuator_gear[:, 0].tolist()) == (0.02, [common["motor"]["gear"]] * joints)

    for seed in range(20):
        observation, _ = env.reset(seed=seed)
        cosines, sines, target, velocities, offset = np.split(observation, np.cumsum([joints, joints, 2, joints]))
        headings = np.arctan2(sines, cosines).cumsum()
        tip = np.array([0.1] * (joints - 1) + [0.11]) @ np.column_stack([np.cos(headings), np.sin(headings)])
        np.testing.assert_allclose(offset, [*(tip - target), 0], atol=1e-12)
        assert task["goal_radius"][0] < math.hypot(*target) < task["goal_radius"][1]
        assert np.abs(velocities).max() <= 0.005
        _, reward, terminated, _, info = env.step(np.full(joints, 2.0))
        distance = np.linalg.norm(offset)
        assert (reward, info["reward_dist"]) == pytest.approx((-distance - 4 * joints, -distance))
        assert terminated == (distance < common["termination_distance"])

    env.unwrapped.set_state(np.array([0.0] * joints + [0.1 * joints + 0.005, 0]), np.zeros(joints + 2))
    assert env.step(np.zeros(joints))[2]

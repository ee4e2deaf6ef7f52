"""DDPG against numbers recorded from Baselines, and TD3, which has no recording, against NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest

from baselines_repro import TD3
from baselines_repro.ddpg.ddpg_learner import DDPG
from baselines_repro.ddpg.models import Actor, Critic
from tests.support import Recording, assert_all_close, new_default_graph, variables


@pytest.mark.parametrize(("name", "compiled"), [("ddpg", False), ("ddpg", True), ("ddpg_popart", False)])
def test_five_updates(name, compiled):
    recording, session = Recording(f"baselines/updates/{name}"), new_default_graph()
    config, network = recording.config, recording.config["network_kwargs"]
    batches = (recording.under(f"call{call}/") for call in range(1, 6))
    memory = SimpleNamespace(sample=lambda batch_size: next(batches))
    shapes = config["observation_shape"], config["action_shape"]
    agent = DDPG(Actor(2, **network), Critic(**network), memory, *shapes, **config["DDPG_kwargs"])
    agent.initialize(session)
    recorded = list(recording.under("init/"))
    assert list(variables(session, trainable=False))[: len(recorded)] == recorded
    agent._weights.set(recording.under("init/"))
    agent.obs_rms.update(recording["rms_obs"])
    assert agent._model.plan(session, 5, compiled).startswith("compiled") == compiled
    for call in range(1, 6):
        np.testing.assert_allclose(agent.train(), recording[f"call{call}/stats"], rtol=1e-4, atol=1e-5)
        agent.update_target_net()
        if call in (1, 5):
            assert_all_close(variables(session, trainable=False), recording.under(f"after{call}/"), atol=1e-5)


def test_td3_has_twin_critics_a_smoothed_target_and_a_delayed_actor():
    model = TD3("MlpPolicy", "Pendulum-v1", gamma=0.9, tau=0.25, target_policy_noise=0.6, policy_kwargs={"layers": [6]})
    draws = np.random.default_rng(0)
    start = {name: draws.normal(size=value.shape) for name, value in model.get_parameters().items()}
    model.load_parameters(start)
    before, after = draws.normal(size=(2, 32, 3))
    actions, rewards, noise = draws.uniform(-1, 1, (32, 1)), *draws.normal(size=(2, 32, 1))
    dones = draws.integers(2, size=(32, 1))

    def network(scope, head, *inputs):
        hidden = np.maximum(np.hstack(inputs) @ start[f"{scope}/fc0/kernel:0"] + start[f"{scope}/fc0/bias:0"], 0)
        return hidden @ start[f"{scope}/{head}/kernel:0"] + start[f"{scope}/{head}/bias:0"]

    def critics(side, *inputs):
        return [network(f"{side}/values_fn/{name}", name, *inputs) for name in ("qf1", "qf2")]

    smoothed = (np.tanh(network("target/pi", "dense", after)) + (0.6 * noise).clip(-0.5, 0.5)).clip(-1, 1)
    targets = rewards + 0.9 * (1 - dones) * np.minimum(*critics("target", after, smoothed))
    expected = [np.mean((values - targets) ** 2) for values in critics("model", before, actions)]
    expected.append(-critics("model", before, np.tanh(network("model/pi", "dense", before)))[0].mean())

    graph, ends = model._model, []
    feed = graph.feed((before, actions, rewards, after, dones)) | {graph.noise: noise}
    for compiled in (False, True):
        graph.initialize(model.sess)
        model.load_parameters(start)
        graph.plan(model.sess, 2, compiled)
        np.testing.assert_allclose(list(graph.train(model.sess, feed, 0.01, 0.01).values()), expected, rtol=1e-4)
        first = model.get_parameters()
        graph.train(model.sess, feed, 0.01, 0.01, critics_only=True)
        ends.append(model.get_parameters())
        for name, value in first.items():
            assert np.array_equal(ends[-1][name], value) != name.startswith("model/values_fn"), name
            if name.startswith("target"):
                blended = 0.75 * start[name] + 0.25 * first[name.replace("target", "model")]
                np.testing.assert_allclose(value, blended, atol=1e-5)
    assert_all_close(*ends, atol=1e-5)

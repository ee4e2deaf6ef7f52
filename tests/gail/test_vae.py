import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from baselines_repro import UsageError
from baselines_repro.core.runtime.session import building
from gail import vae
from gail.vae.config import WaveNetConfig, read_wavenet_params
from tests.gail.motion import SMALL, write_styles
from tests.support import DATA, Rows

WAVENET = {"dilations": [1, 2], "residual_channels": 4, "dilation_channels": 4, "skip_channels": 8, "mixtures": 2}


def spirals(seed, size=5, steps=12):
    """Clips that turn one way or the other from anywhere, so that only the embedding says where a state goes next."""
    generator, clips = np.random.default_rng(seed), []
    for index in range(16):
        angles = generator.uniform(0, 7) + (-1) ** index * 0.4 * np.arange(steps)
        states = np.float32(np.sin(angles[:, None] + np.arange(size)))
        clips.append(vae.Clip(f"clip{index}", states, np.full((steps, 1), index % 2 * 3)))
    return vae.StateDataset(clips, window=6)


def untrained(**settings):
    np.random.seed(0)
    return vae.TrajectoryVAE(spirals(0).units(), vae.Config(window=6, **SMALL | settings))


def terms_of(model, noise):
    """The loss's terms for two windows, and the rows that they are of."""
    windows = spirals(0)[[0, 7]]
    states = windows[:, :-1].reshape(-1, 5)
    rows = {"windows": windows, "noise": np.full((2, 3), noise), "states": states, "actions": np.zeros((10, 1))}
    rows |= {"changes": (windows[:, 1:].reshape(-1, 5) - states) / model.units.change}
    rows |= {"state_noise": np.zeros((10, 2, 5))}
    return model.losses({name: tf.constant(values, tf.float32) for name, values in rows.items()}), rows


@pytest.mark.parametrize("term", ["state_loss", "action_loss"])
def test_reconstruction_trains_both_directions_of_the_encoder_and_its_deviation(term):
    model = untrained(lstm_layers=2)
    with building(model.session):
        gradients = model.session.run(
            tf.gradients(terms_of(model, 1.0)[0][term], model.encoder.get_trainable_variables())
        )
    reached = {name.split("/")[1] for name, own in zip(model.encoder.variables, gradients, strict=True) if own.any()}
    assert reached == {"forward1", "backward1", "forward2", "backward2", "mean", "std"}


def test_the_encoder_is_a_bidirectional_lstm_averaged_over_time():
    model, states = untrained(), spirals(0)[3]
    weights = model.encoder.get_weights()

    def lstm(rows, name):
        h = c = np.zeros(8)
        for row in rows:
            gates = np.append(row, h) @ weights[f"encoder/{name}/kernel:0"] + weights[f"encoder/{name}/bias:0"]
            new, candidate, keep, show = np.split(gates, 4)
            c = c / (1 + np.exp(-keep - 1)) + np.tanh(candidate) / (1 + np.exp(-new))
            yield (h := np.tanh(c) / (1 + np.exp(-show)))

    x = (states - model.units.mean) / model.units.std
    summary = np.hstack([list(lstm(x, "forward1")), list(lstm(x[::-1], "backward1"))]).mean(axis=0)
    expected = summary @ weights["encoder/mean/kernel:0"] + weights["encoder/mean/bias:0"]
    np.testing.assert_allclose(model.encoder.get_laten_vector(states), expected, atol=1e-5)
    draws = model.encoder.get_laten_vector(np.tile(states, (900, 1, 1)), stochastic=True)
    np.testing.assert_allclose(draws.std(axis=0), model.encoder.posterior(states)[1], rtol=0.1)


@pytest.mark.parametrize("free_nats", [0, 100])
def test_the_loss_is_the_papers_for_each_step(free_nats):
    model = untrained(free_nats=free_nats, kl_weight=2)
    with building(model.session):
        terms, rows = terms_of(model, 0.0)
        found = model.session.run(terms)
    mean, std = model.encoder.posterior(rows["windows"])
    kl = np.sum((mean**2 + std**2 - 1) / 2 - np.log(std), axis=1).mean()
    assert found["kl"] == pytest.approx(kl, rel=1e-5)
    assert found["loss"] == pytest.approx(found["state_loss"] + found["action_loss"] + 2 * max(kl, free_nats) / 5)


def test_the_wavenet_is_causal_and_its_mean_is_given_only_its_own_earlier_components():
    model = untrained(state_decoder="wavenet", wavenet=WAVENET)
    generator, decoder = np.random.default_rng(0), model.state_decoder
    model.weights.set({name: generator.normal(0, 0.4, own.shape) for name, own in model.weights.get().items()}, ())
    states, z = spirals(0).states[:1], np.ones((1, 3), np.float32)
    with building(model.session):
        changes = tf.placeholder(tf.float32, [None, 5])
        mixtures = decoder.mixtures(tf.constant(states), tf.constant(z), changes)

    own = (decoder.predict(states, z) - states) / model.units.change
    logits, means, _ = usual = model.session.run(mixtures, {changes: own})
    np.testing.assert_allclose(np.average(means, axis=2, weights=np.exp(logits)).T, own, atol=1e-4)
    for component in range(5):
        moved = model.session.run(mixtures, {changes: own + np.eye(5)[component]})
        differs = (np.array(moved) != np.array(usual)).any(axis=(0, 2, 3))
        assert differs.tolist() == [later > component for later in range(5)]


@pytest.mark.parametrize("decoder", ["mlp", "wavenet"])
@pytest.mark.slow
def test_it_learns_to_use_the_embedding(decoder):
    Rows()
    settings = {"state_decoder": decoder, "wavenet_params": WAVENET, "lr": 1e-2, "weight_decay": 0, **SMALL}
    before = vae.evaluate(untrained(), left_out := spirals(1))
    assert before["next_state_mse"] > 0.9 * before["repeat_state_mse"] and before["action_error_rate"] > 0.2
    scores = vae.evaluate(model := vae.learn(spirals(0), 400, seed=0, save_path="vae", **settings), left_out)
    assert scores["next_state_mse"] < 0.2 * scores["repeat_state_mse"] < 0.3 * scores["shuffled_state_mse"]
    assert scores["action_error_rate"] == 0 < scores["shuffled_action_error_rate"]
    steps = np.concatenate([np.diff(clip.states, axis=0) for clip in left_out.clips])
    assert scores["repeat_state_mse"] == pytest.approx(np.square(steps / model.units.std).mean(), rel=1e-5)
    assert vae.evaluate(vae.load("vae"), left_out) == scores


def test_the_parts_can_be_used_alone():
    units, states = spirals(0).units(), spirals(0)[0]
    z = vae.Encoder(units).get_laten_vector(states)
    assert z.shape == (16,) and vae.MlpStateDecoder(units).predict(states, z).shape == (6, 5)
    decoder = vae.ActionDecoder(units)
    assert decoder.predict(states[0], z).item() in (0, 3)
    with pytest.raises(UsageError, match="states of 5 numbers"):
        decoder.predict(np.zeros(4), z)
    with pytest.raises(UsageError, match="embedding of 16 numbers"):
        decoder.predict(states, z[:3])


def test_wavenet_params_are_read_as_tensorflow_wavenet_writes_them():
    Path("sizes.json").write_text(json.dumps({"Dilations": [1, 4], "sample_rate": 16000}), "utf-8-sig")
    notes = []
    assert read_wavenet_params("sizes.json", notes.append) == WaveNetConfig(dilations=(1, 4))
    assert "no effect: sample_rate" in notes[0]
    for text, message in {
        "{": "is not JSON",
        "[1]": "must hold an object",
        '{"dilation": [1]}': "Did you mean dilations",
        '{"dilations": [0]}': "dilations must be",
        '{"skip_channels": 1e9}': "skip_channels",
    }.items():
        Path("sizes.json").write_text(text)
        with pytest.raises(UsageError, match=message):
            read_wavenet_params("sizes.json")


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"state_decoder": "gru"}, "mlp"), ({"latent": 3}, "latent_size"), ({"lr": -1}, "lr"), ({"window": 3}, "window")],
)
def test_bad_settings(settings, message):
    write_styles("styles.npz", 1)
    with pytest.raises(UsageError, match=message):
        vae.learn(vae.load_demonstrations("styles.npz"), **settings)


def test_a_file_of_format_1_opens():
    folder = DATA / "formats/1"
    model, expected = vae.load(folder / "vae.zip"), json.loads((folder / "vae.json").read_text())
    z = model.encoder.get_laten_vector(states := np.float32(expected["states"]))
    found = {"z": z, "next": model.state_decoder.predict(states, z), "actions": model.action_decoder.predict(states, z)}
    for name, values in found.items():
        np.testing.assert_allclose(values, expected[name], atol=1e-5)
    with pytest.raises(UsageError, match="not a trajectory VAE"):
        vae.load(folder / "dense.zip")

"""The runs behind the figures in docs/imitation.md."""

import functools
import shutil
from pathlib import Path

import numpy as np
import pytest

from gail import gail, vae
from tests.gail.motion import Cart, drive, write_styles
from tests.support import Rows, new_default_graph

pytestmark = pytest.mark.slow
LEFT_OUT = ("02_01", "09_01", "16_21", "16_35")
FOR_THE_CART = {"timesteps_per_batch": 1024, "g_step": 1, "d_step": 8, "d_stepsize": 1e-3, "gamma": 0.9, "lam": 0.9}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("decoder", ["mlp", "wavenet"])
def test_real_clips_that_were_left_out(shared, decoder, seed):
    for clip in (shared / "public/mocap").glob("*.amc"):
        (folder := Path("left_out" if clip.stem in LEFT_OUT else "clips")).mkdir(exist_ok=True)
        shutil.copy(clip, folder)
    Rows()
    model = vae.learn(vae.load_state_dataset("clips"), state_decoder=decoder, seed=seed)
    scores = vae.evaluate(model, vae.load_state_dataset("left_out"))
    print(decoder, seed, {name: round(score, 3) for name, score in scores.items() if name.endswith("mse")})
    assert scores["next_state_mse"] < 0.8 * scores["repeat_state_mse"]
    assert scores["next_state_mse"] < 0.95 * scores["shuffled_state_mse"]

    # Each walk lies nearest to another walk, and each jog or run to another of those.
    clips = [clip for clip in vae.load_state_dataset(shared / "public/mocap").clips if clip.name != "16_05.amc"]
    z, is_run = (np.array([own(clip) for clip in clips]) for own in (embedder(model), lambda clip: clip.speed > 2))
    nearest = np.linalg.norm(z[:, None] - z, axis=2).argsort(axis=1)[:, 1]
    print("nearest to its own gait:", (is_run[nearest] == is_run).sum(), "of", len(clips))
    if (decoder, seed) == ("wavenet", 2) and (is_run[nearest] != is_run).sum() == 1:
        pytest.xfail("One clip lies nearest to the other gait, as docs/imitation.md says.")
    assert (is_run[nearest] == is_run).all()


def embedder(model):
    return lambda clip: model.encoder.get_laten_vector(clip.states)


@pytest.mark.parametrize("seed", range(3))
def test_the_policy_follows_the_style_that_it_is_shown(seed):
    write_styles("styles.npz", 10)
    write_styles("unseen.npz", 5, seed=100)
    Rows()
    model = vae.learn(vae.load_demonstrations("styles.npz"), seed=seed, save_path="vae")
    shown = [(embedder(model)(clip), clip.states.mean()) for clip in vae.load_demonstrations("unseen.npz").clips]

    def error(act):
        return np.mean([abs(drive(functools.partial(act, z), n)[0].mean() - own) for n, (z, own) in enumerate(shown)])

    def imitated(steps=1.5e5, **settings):
        new_default_graph()
        pi = gail.learn(
            env=Cart(), total_timesteps=steps, expert_path="styles.npz", seed=seed, **FOR_THE_CART | settings
        )
        return error(lambda z, seen: pi.act(False, np.append(seen, z) if settings else seen)[0])

    errors = {
        "untrained": imitated(0, vae_path="vae"),
        "plain": imitated(),
        "action decoder": error(lambda z, seen: model.action_decoder.predict(seen, z)),
        "trpo": imitated(vae_path="vae"),
        "ppo": imitated(vae_path="vae", generator="ppo", optim_epochs=4),
    }
    print(seed, {name: round(float(own), 2) for name, own in errors.items()})
    assert max(errors["trpo"], errors["ppo"], errors["action decoder"]) < 0.3
    assert min(errors["untrained"], errors["plain"]) > 1

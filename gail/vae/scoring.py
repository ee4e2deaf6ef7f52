"""Internal: how well a VAE reconstructs clips."""

from typing import Any

import numpy as np

from gail.vae.clips import StateDataset
from gail.vae.model import TrajectoryVAE

_SHUFFLES = 3


def evaluate(vae: TrajectoryVAE, dataset: StateDataset) -> dict[str, Any]:
    """Mean squared errors over every step and component, with states in deviations of those that it trained on.

    next_state_mse: of the state decoder's mean, given only the state before and the embedding of the clip.
    repeat_state_mse: of predicting no change.
    shuffled_state_mse: with the embeddings of other clips; None if there is only one.
    action_mse, or for discrete actions action_error_rate, and the same shuffled: of the action decoder.
    """
    clips, count = dataset.clips, len(dataset.clips)
    embeddings = np.array([vae.encoder.get_laten_vector(clip.states) for clip in clips])
    owners = np.repeat(np.arange(count), [len(clip.states) for clip in clips])
    steps = np.flatnonzero(owners[:-1] == owners[1:])
    states, following, owners = dataset.states[steps], dataset.states[steps + 1], owners[steps]

    def state_errors(predicted: np.ndarray) -> np.ndarray:
        return np.square((predicted - following) / vae.units.std, dtype=float).mean(axis=1)

    def errors(shift: int) -> dict[str, np.ndarray]:
        z = embeddings[(owners + shift) % count]
        found = {"state_mse": state_errors(vae.state_decoder.predict(states, z))}
        if vae.action_decoder and dataset.actions is not None:
            missed = vae.action_decoder.predict(states, z) - dataset.actions[steps]
            if vae.units.choices:
                found["action_error_rate"] = missed.any(axis=1)
            else:
                found["action_mse"] = (missed**2).mean(axis=1)
        return found

    own = errors(0)
    by_step = {"next_state_mse": own["state_mse"], "repeat_state_mse": state_errors(states)}
    by_step |= {name: values for name, values in own.items() if name != "state_mse"}
    # Each clip in turn gets the embedding of the one that is so many places further on.
    others = [errors(shift) for shift in np.random.default_rng(0).permutation(np.arange(1, count))[:_SHUFFLES]]
    shuffled = {
        f"shuffled_{name}": np.mean([each[name] for each in others], axis=0) if others else None for name in own
    }

    def means(rows: slice | np.ndarray) -> dict[str, float | None]:
        return {name: None if each is None else float(each[rows].mean()) for name, each in (by_step | shuffled).items()}

    by_clip = {clip.name: means(owners == index) for index, clip in enumerate(clips)}
    return {**means(slice(None)), "steps": len(steps), "clips": by_clip, "skipped": dataset.skipped}

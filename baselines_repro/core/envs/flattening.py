"""A Dict observation that a wrapper has joined into one vector."""

import numpy as np
from gymnasium import Env, spaces

from baselines_repro.core.envs.adapter import layers
from baselines_repro.core.masks import without_mask
from baselines_repro.core.nests import Nest, leaves, map_nest
from baselines_repro.core.spaces import as_batch, as_gymnasium


def flattened_dict(env: Env) -> spaces.Dict | None:
    """The Dict space whose parts this environment shows as one vector, if there is one."""
    for layer in layers(env):
        if type(layer).__name__ == "FlattenObservation":  # Ours, Gymnasium's or gym's.
            space = as_gymnasium(layer.env.observation_space)
            if isinstance(space, spaces.Dict) and spaces.flatten_space(space) == without_mask(env.observation_space):
                return space
    return None


def as_flattened(space: spaces.Dict, observations: Nest) -> Nest:
    """One observation of that space as a vector, or a batch as rows. What has been flattened is left as it is."""
    first = observations[0] if isinstance(observations, list) and observations else observations
    if not isinstance(without_mask(first), dict):
        return observations
    batch, single = as_batch(space, observations)
    rows = [map_nest(lambda part, row=row: part[row], batch) for row in range(len(leaves(batch)[0]))]
    vectors = np.array([spaces.flatten(space, row) for row in rows])
    return vectors[0] if single else vectors

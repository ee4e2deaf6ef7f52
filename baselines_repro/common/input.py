"""Placeholders for observations."""

from gymnasium import Space

from baselines_repro.core.networks.inputs import TensorNest, encode_observation, observation_placeholder

__all__ = ["encode_observation", "observation_input", "observation_placeholder"]


def observation_input(
    ob_space: Space, batch_size: int | None = None, name: str = "Ob"
) -> tuple[TensorNest, TensorNest]:
    """A placeholder, and its contents as floats."""
    placeholder = observation_placeholder(ob_space, batch_size, name)
    return placeholder, encode_observation(ob_space, placeholder)

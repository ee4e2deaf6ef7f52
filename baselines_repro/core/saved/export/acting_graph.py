"""A saved policy's deterministic `predict` as TensorFlow operations, from raw observations to bounded actions."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces
from tensorflow import Tensor

from baselines_repro.core.acting import bounded, choices
from baselines_repro.core.acting.flow import Flow
from baselines_repro.core.envs.part_stats import map_saved_moments
from baselines_repro.core.hybrid.policy import NO_OPTION, OptionPolicy
from baselines_repro.core.masks import MASK_KEY, choice_sizes, has_mask, mask_of, with_mask, without_mask
from baselines_repro.core.nests import map_nest, named_leaves
from baselines_repro.core.networks.bounded import IN_TENSORFLOW
from baselines_repro.core.saved.export import options
from baselines_repro.core.saved.export.networks import network_outputs
from baselines_repro.core.saved.policy import SavedPolicy
from baselines_repro.core.spaces import space_nest


class ActingGraph:
    """`inputs` and `outputs` have the names that an exported file gives them.

    A recurrent state is kept as its difference from the initial one, so that zeros begin an episode for any policy.
    """

    def __init__(self, contents: Mapping[str, Any], policy: SavedPolicy) -> None:
        self._contents, self._policy, acting = contents, policy, contents["acting"]
        # A recurrent network is built for one number of rows.
        self.fixed_rows: int | None = next((shape[0] for _, shape in acting.get("placeholders", {}).values()), None)
        self.initial_state = np.array([[NO_OPTION]]) if acting["kind"] == "options" else acting.get("initial_state")
        with tf.Graph().as_default():
            observations = map_nest(self._placeholder, space_nest(policy.observation_space))
            self.inputs: dict[str, Tensor] = input_names(observations)
            state = None
            if self.initial_state is not None:
                initial = self.initial_state.astype(np.float32)
                self.inputs["state"] = tf.placeholder(tf.float32, [self.fixed_rows, *initial.shape[1:]])
                state = self.inputs["state"] + initial
            if isinstance(policy._policy, OptionPolicy):
                head, state = options.head_and_option(acting, contents["variables"], self._seen(observations), state)
            else:
                outputs = network_outputs(acting, contents["variables"], self._seen(observations), state)
                head, state = outputs["head"], outputs.get("state")
            self.outputs = {"action": _within(policy.action_space, self._chosen(head))}
            if state is not None:
                self.outputs["next_state"] = tf.cast(state, tf.float32) - initial

    def _placeholder(self, part: Any) -> Tensor:
        return tf.placeholder(np.float32 if part.dtype.kind == "f" else part.dtype, [self.fixed_rows, *part.shape])

    def _seen(self, observations: Any) -> Any:
        """What the network sees, after the normaliser."""
        normalizer, recipe = self._policy._normalizer, self._contents["task"]
        if normalizer is None:
            return observations

        def standardized(values: Any, mean: np.ndarray, var: np.ndarray) -> Tensor:
            # Two floats hold the mean to the precision that a feature with a tiny variance needs.
            rounded, std = mean.astype(np.float32), np.sqrt(var + normalizer["epsilon"]).astype(np.float32)
            centred = tf.cast(values, tf.float32) - rounded - (mean - rounded).astype(np.float32)
            return tf.clip_by_value(centred / std, -normalizer["clip_obs"], normalizer["clip_obs"])

        return map_saved_moments(standardized, normalizer, observations, recipe["vector_wrappers"] if recipe else ())

    def _chosen(self, head: Tensor) -> Tensor:
        """What the sampler's `choose` gives, with one row for each action."""
        sampler, space = self._policy._policy.sampler, self._policy.action_space
        if isinstance(sampler, choices.Bins):
            first = sampler.space.low.ravel().astype(np.float32)
            return first + tf.cast(_best(sampler.indices.space, head), tf.float32) * sampler.widths.astype(np.float32)
        if isinstance(sampler, choices.Squashed | choices.Deterministic):
            low, high = sampler.space.low.ravel(), sampler.space.high.ravel()
            units = tf.tanh(head) if getattr(sampler, "gaussian", False) else head[:, : low.size]
            return np.float32(high / 2 + low / 2) + units * np.float32(high / 2 - low / 2)
        if isinstance(sampler, bounded.Bounded):
            units = tf.clip_by_value(self._centre(sampler, head), -sampler.edge, sampler.edge)
            return tf.gather(units, sampler.moved_by, axis=1) * sampler.half_range + sampler.middle
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            return _best(space, head)
        return head > 0 if isinstance(space, spaces.MultiBinary) else head

    def _centre(self, sampler: bounded.Bounded, head: Tensor) -> Tensor:
        if isinstance(sampler, bounded.Beta):
            alpha, beta = tf.split(1 + tf.nn.softplus(head), 2, axis=1)
            return (alpha - beta) / (alpha + beta)
        centre = head[:, : sampler.dimensions]
        if isinstance(sampler, bounded.RealNVP):
            flow, space = Flow(sampler.dimensions, IN_TENSORFLOW), self._policy.observation_space
            blank = map_nest(lambda part: np.zeros(part.shape, part.dtype), space_nest(space))
            weights = self._policy._policy.evaluate(blank).head[0, flow.context_width :]  # Alike for any observation.
            centre = flow.centre(head[:, : flow.context_width], flow.unpacked(weights))
        return tf.tanh(tf.clip_by_value(centre, *bounded.CENTRE_RANGE))


def input_names(observations: Any) -> dict[str, Any]:
    """The parts of a nest as "observation", or "observation.arm.joints" and so on, and any "action_mask"."""
    named = {
        path.replace("/", "."): part for path, part in named_leaves(without_mask(observations), "observation").items()
    }
    return named | ({MASK_KEY: mask_of(observations)} if has_mask(observations) else {})


def sample_observations(space: spaces.Space, rows: int) -> Any:
    """A batch that is the same each time, of numbers that float32 holds, in which every action is legal."""
    space.seed(0)
    batch = map_nest(lambda _, *parts: np.array(parts), space_nest(space), *(space.sample() for _ in range(rows)))
    batch = map_nest(lambda part: part.clip(-5, 5).astype(np.float32) if part.dtype.kind == "f" else part, batch)
    return with_mask(without_mask(batch), np.ones_like(mask_of(batch))) if has_mask(batch) else batch


def _best(space: spaces.Discrete | spaces.MultiDiscrete, scores: Tensor) -> Tensor:
    ends = np.cumsum([0, *choice_sizes(space)]).tolist()
    best = [tf.argmax(scores[:, start:end], axis=1) for start, end in itertools.pairwise(ends)]
    return tf.stack(best, axis=1) + np.ravel(space.start).astype(np.int64)


def _within(space: Any, actions: Tensor) -> Tensor:
    """As `acting.policy.for_env`."""
    actions = tf.reshape(actions, [-1, *space.shape])
    if isinstance(space, spaces.Box):
        actions = tf.minimum(tf.maximum(actions, space.low.astype(np.float32)), space.high.astype(np.float32))
        if space.dtype.kind == "f":
            return actions
        actions = tf.round(actions)
    return tf.cast(actions, space.dtype)

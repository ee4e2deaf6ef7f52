"""Action masks in the graph. They act on the logits, so every loss and every saved network honours them."""

import tensorflow.compat.v1 as tf
from gymnasium import Space

from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import ILLEGAL_LOGIT, has_mask, mask_of
from baselines_repro.core.networks.distributions import CategoricalPd, MultiCategoricalPd, Pd
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.networks.layers import flatten, known_shape


def masked(distribution: Pd, observations: TensorNest) -> Pd:
    """The distribution over the actions that the observations' mask allows. Without a mask, it is as it was."""
    if not has_mask(observations) or type(distribution) not in (CategoricalPd, MultiCategoricalPd):
        return distribution
    legal = flatten(tf.cast(mask_of(observations), tf.float32)) > 0
    logits = tf.where_v2(legal, distribution.flatparam(), ILLEGAL_LOGIT)
    if isinstance(distribution, MultiCategoricalPd):
        made: Pd = MultiCategoricalPd([known_shape(part.logits)[-1] for part in distribution.categoricals], logits)
    else:
        made = CategoricalPd(logits)
    made.is_masked = True
    return made


def check_masked(distribution: Pd, observed: TensorNest | Space) -> None:
    """Refuse a policy that would ignore the mask of these observations, or of this space of them."""
    if has_mask(observed) and not getattr(distribution, "is_masked", False):
        raise UsageError(
            "This task has an action mask, which a policy with its own placeholders or distribution cannot honour. "
            "Give your layers as a network function, or subclass ActorCriticPolicy and keep its pdtype."
        )

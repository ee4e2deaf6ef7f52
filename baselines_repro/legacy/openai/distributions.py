"""Baselines' check of a family of distributions."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.common.tf_util import get_session

__all__ = ["shape_el", "validate_probtype"]

_SAMPLES = 100_000


def shape_el(v: Tensor, i: int) -> Any:
    """The length of an axis: a number if it is known, or else a tensor."""
    return tf.shape(v)[i] if v.shape[i] is None else v.shape[i]


def validate_probtype(probtype: Any, pdparam: np.ndarray) -> None:
    """Assert that samples bear out the entropy at these parameters, and the divergence from ones nearby."""
    nearby = pdparam + 0.1 * np.random.randn(pdparam.size)
    own, other = (
        probtype.pdfromflat(tf.tile(tf.constant([each], tf.float32), [_SAMPLES, 1]))
        for each in (pdparam.tolist(), nearby.tolist())
    )
    drawn = own.sample()
    claims = {
        "entropy": (own.entropy(), own.neglogp(drawn)),
        "kl": (own.kl(other), other.neglogp(drawn) - own.entropy()),
    }
    for name, (stated, samples) in get_session().run(claims).items():
        exact, estimate = stated.mean(dtype=float), samples.mean(dtype=float)
        if abs(exact - estimate) > 4 * samples.std() / np.sqrt(_SAMPLES):
            raise AssertionError(f"{type(probtype).__name__}'s {name} is {exact:g}, but its samples give {estimate:g}.")

"""GAIL's writer of TensorBoard summaries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.common.tf_util import function


class stats:
    """`add_all_summary` takes a value for each scalar and then for each histogram, and skips rows with a NaN."""

    def __init__(self, scalar_keys: Sequence[str] = (), histogram_keys: Sequence[str] = ()) -> None:
        self.scalar_keys, self.histogram_keys = scalar_keys, histogram_keys
        kinds = [(tf.summary.scalar, key) for key in scalar_keys] + [
            (tf.summary.histogram, key) for key in histogram_keys
        ]
        inputs = [tf.placeholder(tf.float32) for _ in kinds]
        summaries = [
            kind(f"{key}.{kind.__name__}.summary", own) for (kind, key), own in zip(kinds, inputs, strict=True)
        ]
        self._summarize = function(inputs, tf.summary.merge(summaries))

    def add_all_summary(self, writer: Any, values: Sequence[Any], iter: int) -> None:
        if not any(np.isnan(value).any() for value in values):
            writer.add_summary(self._summarize(*values), iter)


def file_writer(dir_path: str) -> Any:
    return tf.summary.FileWriter(dir_path, tf.get_default_graph())

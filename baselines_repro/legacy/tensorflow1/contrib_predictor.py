"""tf.contrib.predictor: a SavedModel as a function from named arrays to named arrays."""

from collections.abc import Mapping
from typing import Any

import tensorflow.compat.v1 as tf

from baselines_repro.core.errors import UsageError, suggestion


class SavedModelPredictor:
    def __init__(
        self,
        export_dir: str,
        signature_def_key: str | None = None,
        *,
        tags: str | None = None,
        graph: Any = None,
        config: Any = None,
    ) -> None:
        self.graph = graph or tf.Graph()
        self.session = tf.Session(graph=self.graph, config=config)
        with self.graph.as_default():
            signatures = tf.saved_model.load(self.session, (tags or "serve").split(","), export_dir).signature_def
        if (key := signature_def_key or "serving_default") not in signatures:
            raise UsageError(f"{export_dir} has no signature {key!r}. {suggestion(key, list(signatures))}")
        self.feed_tensors, self.fetch_tensors = (
            {name: self.graph.get_tensor_by_name(tensor.name) for name, tensor in side.items()}
            for side in (signatures[key].inputs, signatures[key].outputs)
        )

    def __call__(self, input_dict: Mapping[str, Any]) -> dict[str, Any]:
        for unknown in input_dict.keys() - self.feed_tensors.keys():
            raise UsageError(f"The model has no input {unknown!r}. {suggestion(unknown, self.feed_tensors)}")
        feed = {self.feed_tensors[name]: value for name, value in input_dict.items() if value is not None}
        return self.session.run(self.fetch_tensors, feed)

"""For minibatches too large for memory: `learn(..., model_fn=partial(MicrobatchedModel, microbatch_size=n))`."""

from typing import Any

from baselines_repro.ppo2.model import Model

__all__ = ["MicrobatchedModel"]


class MicrobatchedModel(Model):
    """Averages the gradients of a minibatch's parts, then clips once, so it trains exactly as Model does."""

    def __init__(self, *, microbatch_size: int, **model_arguments: Any) -> None:
        super().__init__(microbatch_size=microbatch_size, **model_arguments)

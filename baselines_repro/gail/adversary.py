"""The discriminator, with Baselines' order of arguments."""

from collections.abc import Sequence

from baselines_repro.core.spaces import HasSpaces
from gail import adversary
from gail.adversary import logit_bernoulli_entropy, logsigmoid

__all__ = ["TransitionClassifier", "logit_bernoulli_entropy", "logsigmoid"]


class TransitionClassifier(adversary.TransitionClassifier):
    def __init__(
        self,
        env: HasSpaces,
        hidden_size: int,
        entcoeff: float = 0.001,
        lr_rate: float | None = None,
        scope: str = "adversary",
        *,
        embedding_shape: int | Sequence[int] | None = None,
    ) -> None:
        super().__init__(env, hidden_size, entcoeff, lr_rate=lr_rate, scope=scope, embedding_shape=embedding_shape)

"""Distributions over actions, under Stable Baselines' names."""

from collections.abc import Sequence
from typing import Any

from gymnasium import Space
from tensorflow import Tensor

from baselines_repro.core.networks import distributions as core
from baselines_repro.core.networks.bounded import BoundedPdType, pdtype_for
from baselines_repro.core.networks.distributions import BernoulliPd as BernoulliProbabilityDistribution
from baselines_repro.core.networks.distributions import CategoricalPd as CategoricalProbabilityDistribution
from baselines_repro.core.networks.distributions import DiagGaussianPd as DiagGaussianProbabilityDistribution
from baselines_repro.core.networks.distributions import MultiCategoricalPd as MultiCategoricalProbabilityDistribution
from baselines_repro.core.networks.distributions import Pd as ProbabilityDistribution
from baselines_repro.core.networks.layers import fc

__all__ = [
    "BernoulliProbabilityDistribution",
    "BernoulliProbabilityDistributionType",
    "CategoricalProbabilityDistribution",
    "CategoricalProbabilityDistributionType",
    "DiagGaussianProbabilityDistribution",
    "DiagGaussianProbabilityDistributionType",
    "MultiCategoricalProbabilityDistribution",
    "MultiCategoricalProbabilityDistributionType",
    "ProbabilityDistribution",
    "ProbabilityDistributionType",
    "make_proba_dist_type",
]


class ProbabilityDistributionType(core.PdType):
    def probability_distribution_class(self) -> type[ProbabilityDistribution]:
        return self.pdclass()

    def proba_distribution_from_flat(self, flat: Tensor) -> Any:
        own_class = self.probability_distribution_class()
        return self.pdfromflat(flat) if own_class is self.pdclass() else own_class(flat)  # type: ignore[call-arg]

    def proba_distribution_from_latent(
        self, pi_latent_vector: Tensor, vf_latent_vector: Tensor, init_scale: float = 1.0, init_bias: float = 0.0
    ) -> tuple[Any, Tensor, Tensor]:
        """The distribution, its head, and a head of Q-values that PPO2 saves but does not train."""
        head = fc(pi_latent_vector, "pi", self.size, init_scale=init_scale, init_bias=init_bias)
        stock = self.pdfromhead(head)
        custom = self.proba_distribution_from_flat(stock.flatparam())
        q_values = fc(vf_latent_vector, "q", self.size, init_scale=init_scale, init_bias=init_bias)
        return stock if type(custom) is type(stock) else custom, head, q_values


class CategoricalProbabilityDistributionType(ProbabilityDistributionType, core.CategoricalPdType):
    def __init__(self, n_cat: int) -> None:
        super().__init__(n_cat)
        self.n_cat = n_cat


class MultiCategoricalProbabilityDistributionType(ProbabilityDistributionType, core.MultiCategoricalPdType):
    def __init__(self, n_vec: Sequence[int]) -> None:
        super().__init__(n_vec)
        self.n_vec = n_vec


class DiagGaussianProbabilityDistributionType(ProbabilityDistributionType, core.DiagGaussianPdType):
    pass


class BernoulliProbabilityDistributionType(ProbabilityDistributionType, core.BernoulliPdType):
    pass


class _BoundedProbabilityDistributionType(ProbabilityDistributionType, BoundedPdType):
    def proba_distribution_from_latent(
        self, pi_latent_vector: Tensor, vf_latent_vector: Tensor, init_scale: float = 1.0, init_bias: float = 0.0
    ) -> tuple[Any, Tensor, Any]:
        """There are no Q-values."""
        return *self.pdfromlatent(pi_latent_vector, init_scale, init_bias), None


def make_proba_dist_type(ac_space: Space, distribution: str | None = None) -> ProbabilityDistributionType:
    match pdtype_for(ac_space, distribution):
        case BoundedPdType(sampler=sampler):
            return _BoundedProbabilityDistributionType(sampler)
        case core.CategoricalPdType(size=size):
            return CategoricalProbabilityDistributionType(size)
        case core.MultiCategoricalPdType(ncats=sizes):
            return MultiCategoricalProbabilityDistributionType(sizes)
        case core.DiagGaussianPdType(size=size):
            return DiagGaussianProbabilityDistributionType(size)
        case other:
            return BernoulliProbabilityDistributionType(other.size)

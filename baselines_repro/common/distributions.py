"""Distributions over actions, as tensors."""

from baselines_repro.core.networks.distributions import (
    BernoulliPd,
    BernoulliPdType,
    CategoricalPd,
    CategoricalPdType,
    DiagGaussianPd,
    DiagGaussianPdType,
    MultiCategoricalPd,
    MultiCategoricalPdType,
    Pd,
    PdType,
    make_pdtype,
)

__all__ = [
    "BernoulliPd",
    "BernoulliPdType",
    "CategoricalPd",
    "CategoricalPdType",
    "DiagGaussianPd",
    "DiagGaussianPdType",
    "MultiCategoricalPd",
    "MultiCategoricalPdType",
    "Pd",
    "PdType",
    "make_pdtype",
]

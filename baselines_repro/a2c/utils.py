"""Layers for users' own networks, under Baselines' names."""

from collections.abc import Sequence

from tensorflow import Tensor

from baselines_repro.core.networks.layers import conv, fc, ortho_init
from baselines_repro.core.networks.layers import flatten as conv_to_fc
from baselines_repro.core.networks.recurrent import batch_to_seq, lstm_over_steps, seq_to_batch

__all__ = ["batch_to_seq", "conv", "conv_to_fc", "fc", "lnlstm", "lstm", "ortho_init", "seq_to_batch"]


def lstm(
    xs: Sequence[Tensor], ms: Sequence[Tensor], s: Tensor, scope: str, nh: int, init_scale: float = 1.0
) -> tuple[list[Tensor], Tensor]:
    """Each step's inputs and episode starts, and the first state -> each step's outputs, and the last state."""
    return lstm_over_steps(xs, ms, s, scope, nh, init_scale, norm=False)


def lnlstm(
    xs: Sequence[Tensor], ms: Sequence[Tensor], s: Tensor, scope: str, nh: int, init_scale: float = 1.0
) -> tuple[list[Tensor], Tensor]:
    """`lstm` with layer normalisation."""
    return lstm_over_steps(xs, ms, s, scope, nh, init_scale, norm=True)

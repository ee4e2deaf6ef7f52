"""Layers for users' own policies, under Stable Baselines' names."""

from collections.abc import Sequence

from tensorflow import Tensor

from baselines_repro.core.networks import layers
from baselines_repro.core.networks.layers import flatten as conv_to_fc
from baselines_repro.core.networks.layers import ortho_init
from baselines_repro.core.networks.recurrent import batch_to_seq, lstm_over_steps, seq_to_batch

__all__ = ["batch_to_seq", "conv", "conv_to_fc", "linear", "lnlstm", "lstm", "ortho_init", "seq_to_batch"]


def linear(input_tensor: Tensor, scope: str, n_hidden: int, init_scale: float = 1.0, init_bias: float = 0.0) -> Tensor:
    return layers.fc(input_tensor, scope, n_hidden, init_scale=init_scale, init_bias=init_bias)


def conv(
    input_tensor: Tensor,
    scope: str,
    n_filters: int,
    filter_size: int | Sequence[int],
    stride: int,
    pad: str = "VALID",
    init_scale: float = 1.0,
    data_format: str = "NHWC",
    one_dim_bias: bool = False,
) -> Tensor:
    return layers.conv(
        input_tensor,
        scope,
        nf=n_filters,
        rf=filter_size,
        stride=stride,
        pad=pad,
        init_scale=init_scale,
        data_format=data_format,
        one_dim_bias=one_dim_bias,
    )


def lstm(
    input_tensor: Sequence[Tensor],
    mask_tensor: Sequence[Tensor],
    cell_state_hidden: Tensor,
    scope: str,
    n_hidden: int,
    init_scale: float = 1.0,
    layer_norm: bool = False,
) -> tuple[list[Tensor], Tensor]:
    """Each step's inputs and episode starts, and the first state -> each step's outputs, and the last state."""
    return lstm_over_steps(input_tensor, mask_tensor, cell_state_hidden, scope, n_hidden, init_scale, layer_norm)


def lnlstm(
    input_tensor: Sequence[Tensor],
    mask_tensor: Sequence[Tensor],
    cell_state: Tensor,
    scope: str,
    n_hidden: int,
    init_scale: float = 1.0,
) -> tuple[list[Tensor], Tensor]:
    return lstm(input_tensor, mask_tensor, cell_state, scope, n_hidden, init_scale, layer_norm=True)

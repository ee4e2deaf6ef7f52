"""Where PyTorch has no GPU, what a project puts on one stays on the CPU, as it does in TensorFlow."""

import functools
import sys
from typing import Any

import torch

from baselines_repro.legacy.libraries.replacing import Function, replaces

_MAKERS = (
    *("arange", "as_tensor", "empty", "eye", "full", "full_like", "linspace", "ones", "ones_like", "rand", "randint"),
    *("randn", "randn_like", "randperm", "tensor", "zeros", "zeros_like"),
)
_TYPES = ("Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")


@functools.cache
def _announce() -> None:
    print("PyTorch has no GPU here, so what the program puts on one is on the CPU.", file=sys.stderr)


def on_cpu(device: Any) -> Any:
    """Anything but a GPU is passed on."""
    if isinstance(device, str | torch.device) and str(device).startswith("cuda"):
        _announce()
        return torch.device("cpu")
    return device


def restore() -> None:
    @replaces(torch.Tensor, "cuda")
    def _stay(_: Function, tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        _announce()
        return tensor

    def _place(plain: Function, *args: Any, **kwargs: Any) -> Any:
        return plain(*map(on_cpu, args), **{name: on_cpu(value) for name, value in kwargs.items()})

    replaces(torch.Tensor, "to")(_place)
    replaces(torch, *_MAKERS)(_place)

    @replaces(torch.cuda, "set_device", "synchronize")
    def _do_nothing(_: Function, device: Any = None) -> None:
        """There is no GPU to choose, or to wait for."""

    for kind in _TYPES:
        setattr(torch.cuda, f"{kind}Tensor", getattr(torch, f"{kind}Tensor"))

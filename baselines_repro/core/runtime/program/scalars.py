"""TensorFlow's elementwise operations on single numbers, in float32 and in forms that a compiler can vectorise.

Integers and booleans are held as floats too.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import float32

_0, _1, _2, _6, _HALF, _INFINITY = map(float32, (0, 1, 2, 6, 0.5, math.inf))
_LOG2_E = float32(1 / math.log(2))
# ln 2 in two parts, of which the first has so few bits that its product with an exponent is exact.
_LN2_HEAD = float32(355 / 512)
_LN2_TAIL = float32(math.log(2) - 355 / 512)
# Adding this rounds a float32 to a whole number, and leaves that number's biased exponent in the lowest bits.
_ROUNDER = float32(1.5 * 2**23 + 127)
_TAYLOR = tuple(float32(1 / math.factorial(power)) for power in range(2, 8))
_LEAST_EXPONENT, _MOST_EXPONENT, _TANH_IS_ONE = map(float32, (-87.3, 88.3, 10))
_SELU_SCALE, _SELU_FLOOR = float32(1.0507009873554805), float32(1.0507009873554805 * 1.6732632423543772)


def _exponential(x: Any) -> tuple[Any, Any]:
    """2^k and e^r - 1, where x = k ln 2 + r. The C library's functions take one number at a time."""
    rounded = float32(x * _LOG2_E + _ROUNDER)
    k = rounded - _ROUNDER
    r = x - k * _LN2_HEAD - k * _LN2_TAIL
    c2, c3, c4, c5, c6, c7 = _TAYLOR
    series = r + r * r * (c2 + r * (c3 + r * (c4 + r * (c5 + r * (c6 + r * c7)))))
    return np.int32(rounded.view(np.int32) << 23).view(float32), series


def exp(x: Any) -> Any:
    power, series = _exponential(x)
    return _0 if x < _LEAST_EXPONENT else _INFINITY if x > _MOST_EXPONENT else power + power * series


def expm1(x: Any) -> Any:
    power, series = _exponential(x)
    return -_1 if x < _LEAST_EXPONENT else _INFINITY if x > _MOST_EXPONENT else power * series + (power - _1)


def tanh(x: Any) -> Any:
    power, series = _exponential(_2 * x)
    grown = power * series + (power - _1)
    return _1 if x > _TANH_IS_ONE else -_1 if x < -_TANH_IS_ONE else grown / (grown + _2)


def sigmoid(x: Any) -> Any:
    return _1 / (_1 + exp(-x))


def maximum(x: Any, y: Any) -> Any:
    return x if x >= y or x != x else y


def minimum(x: Any, y: Any) -> Any:
    return x if x <= y or x != x else y


def digamma(x: float) -> float:
    """For x > 0: its recurrence up to 10, and then its asymptotic series (Abramowitz and Stegun, 6.3.18)."""
    total, y = 0.0, np.float64(x) if x > 0 else np.nan
    while y < 10:
        total, y = total - 1 / y, y + 1
    return total + math.log(y) - 1 / (2 * y) - 1 / (12 * y**2) + 1 / (120 * y**4) - 1 / (252 * y**6)


def trigamma(x: float) -> float:
    """Likewise (6.4.12)."""
    total, y = 0.0, np.float64(x) if x > 0 else np.nan
    while y < 10:
        total, y = total + 1 / y**2, y + 1
    return total + 1 / y + 1 / (2 * y**2) + 1 / (6 * y**3) - 1 / (30 * y**5) + 1 / (42 * y**7)


HELPERS = (_exponential, exp, expm1, tanh, sigmoid, maximum, minimum, digamma, trigamma)

ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "AddV2": lambda x, y: x + y,
    "Sub": lambda x, y: x - y,
    "Mul": lambda x, y: x * y,
    "RealDiv": lambda x, y: x / y,
    "DivNoNan": lambda x, y: _0 if y == 0 else x / y,
    "FloorDiv": lambda x, y: x // y,
    "FloorMod": lambda x, y: x % y,
    "Pow": lambda x, y: x**y,
    "SquaredDifference": lambda x, y: (x - y) * (x - y),
    "Maximum": lambda x, y: maximum(x, y),
    "Minimum": lambda x, y: minimum(x, y),
    "ClipByValue": lambda x, low, high: maximum(minimum(x, high), low),
    "Neg": lambda x: -x,
    "Abs": lambda x: abs(x),
    "Sign": lambda x: np.sign(x),
    "Reciprocal": lambda x: _1 / x,
    "Square": lambda x: x * x,
    "Sqrt": lambda x: math.sqrt(x),
    "Rsqrt": lambda x: _1 / math.sqrt(x),
    "Exp": lambda x: exp(x),
    "Expm1": lambda x: expm1(x),
    "Log": lambda x: math.log(x),
    "Log1p": lambda x: math.log1p(x),
    "Sin": lambda x: math.sin(x),
    "Cos": lambda x: math.cos(x),
    "Tan": lambda x: math.tan(x),
    "Atan": lambda x: math.atan(x),
    "Atan2": lambda y, x: math.atan2(y, x),
    "Erf": lambda x: math.erf(x),
    "Erfc": lambda x: math.erfc(x),
    "Lgamma": lambda x: math.lgamma(x),
    "Digamma": lambda x: digamma(x),
    "Trigamma": lambda x: trigamma(x),
    "Floor": lambda x: np.floor(x),
    "Ceil": lambda x: np.ceil(x),
    "Round": lambda x: np.rint(x),
    "Truncate": lambda x: np.trunc(x),
    "Less": lambda x, y: x < y,
    "LessEqual": lambda x, y: x <= y,
    "Greater": lambda x, y: x > y,
    "GreaterEqual": lambda x, y: x >= y,
    "Equal": lambda x, y: x == y,
    "NotEqual": lambda x, y: x != y,
    "IsNan": lambda x: x != x,
    "LogicalNot": lambda x: _1 - x,
    "SelectV2": lambda condition, x, y: x if condition != 0 else y,
    "Tanh": lambda x: tanh(x),
    "Sigmoid": lambda x: sigmoid(x),
    "Relu": lambda x: _0 if x < 0 else x,
    "Relu6": lambda x: minimum(maximum(x, _0), _6),
    "LeakyRelu": lambda x, alpha: x if x > 0 else alpha * x,
    "Elu": lambda x: expm1(x) if x < 0 else x,
    "Selu": lambda x: _SELU_FLOOR * expm1(x) if x < 0 else _SELU_SCALE * x,
    "Softplus": lambda x: maximum(x, _0) + math.log1p(exp(-abs(x))),
    "Softsign": lambda x: x / (_1 + abs(x)),
    # In these, x is the activation's input and y its output.
    "TanhGrad": lambda y, gradient: gradient * (_1 - y * y),
    "SigmoidGrad": lambda y, gradient: gradient * y * (_1 - y),
    "SqrtGrad": lambda y, gradient: _HALF * gradient / y,
    "RsqrtGrad": lambda y, gradient: -_HALF * gradient * y * y * y,
    "ReciprocalGrad": lambda y, gradient: -gradient * y * y,
    "ReluGrad": lambda gradient, x: gradient if x > 0 else _0,
    "Relu6Grad": lambda gradient, x: gradient if 0 < x < 6 else _0,
    "LeakyReluGrad": lambda gradient, x, alpha: gradient if x > 0 else alpha * gradient,
    "EluGrad": lambda gradient, y: gradient * (y + _1) if y < 0 else gradient,
    "SeluGrad": lambda gradient, y: gradient * (y + _SELU_FLOOR if y < 0 else _SELU_SCALE),
    "SoftplusGrad": lambda gradient, x: gradient * sigmoid(x),
}

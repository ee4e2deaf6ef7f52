"""Tasks of our own. Importing this registers their ids."""

import gymnasium

_BIT_FLIPPING = f"{__name__}.bit_flipping:BitFlipping"

gymnasium.register("BitFlipping-v0", _BIT_FLIPPING)
gymnasium.register("BitFlippingContinuous-v0", _BIT_FLIPPING, kwargs={"continuous": True})

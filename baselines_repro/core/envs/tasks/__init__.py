"""Tasks of our own. Importing this registers their ids."""

import gymnasium

_BIT_FLIPPING = f"{__name__}.bit_flipping:BitFlipping"

gymnasium.register("BitFlipping-v0", _BIT_FLIPPING)
gymnasium.register("BitFlippingContinuous-v0", _BIT_FLIPPING, kwargs={"continuous": True})

_BEACON = f"{__name__}.beacon:Beacon"

gymnasium.register("Beacon-v0", _BEACON, max_episode_steps=10)
gymnasium.register("BeaconContinuous-v0", _BEACON, max_episode_steps=10, kwargs={"continuous": True})
gymnasium.register("CardGame-v0", f"{__name__}.card_game:CardGame")
gymnasium.register("GoalDriving-v0", f"{__name__}.goal_driving:GoalDriving", max_episode_steps=40)
gymnasium.register("BlockSlide2D-v1", f"{__name__}.block_slide:BlockSlide", max_episode_steps=150)

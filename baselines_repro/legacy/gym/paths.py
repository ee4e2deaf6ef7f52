"""Where each old path is served from. `finder` explains the notation."""

PATHS = {
    "gym.spaces": ["gymnasium.spaces"],
}

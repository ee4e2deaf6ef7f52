"""Where each old path is served from. `finder` explains the notation."""

PATHS = {
    "stable_baselines": ["baselines_repro.stable_api"],
}

"""Where each old path is served from. `finder` explains the notation."""

PATHS = {
    "baselines.logger": ["baselines_repro.logger"],
    "baselines.run": ["baselines_repro.run"],
}

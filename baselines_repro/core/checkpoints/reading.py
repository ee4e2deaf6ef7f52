from baselines_repro.core.checkpoints.archive import read_archive as read_any  # noqa: F401

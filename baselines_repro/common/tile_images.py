"""Baselines' path to tile_images."""

from baselines_repro.core.envs.vector.base import tile_images

__all__ = ["tile_images"]

"""Baselines' GAIL modules, whose signatures differ a little from those of the package `gail`."""

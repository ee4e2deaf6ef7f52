"""Baselines' path to the data set."""

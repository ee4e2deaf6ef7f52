"""Layers, trunks and distributions, as graph-building functions."""

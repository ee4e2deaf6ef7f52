"""Wrappers around a single environment."""

"""Batches of environments, with the originals' four-value step."""

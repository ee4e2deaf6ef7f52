"""Demonstrations in the layouts of other libraries."""

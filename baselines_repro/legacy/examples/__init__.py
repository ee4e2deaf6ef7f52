"""The originals' example scripts, with their flags, settings and outputs. `paths` lists them."""

"""The originals' example scripts, with their flags, settings and outputs. `example_paths` lists them."""

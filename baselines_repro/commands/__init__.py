"""The parts of the command-line programs. Internal: the flags are public, these modules are not."""

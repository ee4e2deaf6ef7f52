"""Our archive, and arrays out of the originals' files. Reading never runs code from a file."""

"""The saved policy: writing it, acting with it, scoring it, and giving it back to a model."""

"""The algorithms, each a Config, a loss and an agent; and the policy that any of them saves."""

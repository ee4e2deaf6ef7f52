"""The training loop and its hooks. No TensorFlow."""

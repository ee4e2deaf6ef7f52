"""TensorFlow 1's names, on TensorFlow 2."""

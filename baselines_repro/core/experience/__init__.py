"""Choosing actions and collecting rollouts. No TensorFlow."""

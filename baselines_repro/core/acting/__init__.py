"""Acting without TensorFlow: dense networks in NumPy, the drawing of actions, and noise."""

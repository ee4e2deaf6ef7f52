"""MOAC's hybrid model: contact modes, the switches between them, and acting by options. No TensorFlow."""

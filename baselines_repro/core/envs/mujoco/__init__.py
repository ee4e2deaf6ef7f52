"""Stepping Gymnasium's MuJoCo tasks without their Python, which costs almost as much as the physics."""

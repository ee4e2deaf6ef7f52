"""What Stable Baselines had beyond our own interface, and the table of its paths."""

"""What Baselines, gail-tf and the branching agents had beyond our own interface, and the table of their paths."""

"""What `run` changes from `learn`'s defaults, by type of task: nothing, as in Baselines."""

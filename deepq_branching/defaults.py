"""What `run` changes from `learn`'s defaults, by type of task: nothing, since the paper used one setting for all."""

"""Internal: an agent that the user's own loop drives. Its public name is `baselines_repro.Agent`."""

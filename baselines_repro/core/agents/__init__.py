"""What several algorithms share: the agents that learn from rollouts, and those that learn from replay."""

from baselines_repro.core.training.budget import Budget as Budget

"""Running graphs: sessions, fast calls, the optimiser and the learner."""

"""Home of `a2c.utils`, where Baselines kept the layers that users' own networks are made of."""

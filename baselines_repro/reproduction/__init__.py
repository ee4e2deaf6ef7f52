"""Internal: the parts of the `reproduce` command. Only a job's own process imports TensorFlow."""

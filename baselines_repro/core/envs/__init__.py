"""Environments of every vintage behind one interface. No TensorFlow, no mpi4py."""

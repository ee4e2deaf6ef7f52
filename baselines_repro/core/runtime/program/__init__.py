"""A piece of a graph as a list of compiled kernels, which one call runs for a few microseconds more than they take.

A call into TensorFlow costs 150 microseconds, and more for each operation. Importing this package imports Numba.
"""

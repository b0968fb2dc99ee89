"""A formula in NumPy's words, to a graph, its derivatives, and a program for the C core."""

"""Kernel functions and fitted machines, in NumPy alone."""

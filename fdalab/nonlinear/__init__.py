"""Nonlinear least squares without starting values, and choosing among families of curves."""

"""Functional data: curves, smoothing, principal components and regression on curves."""

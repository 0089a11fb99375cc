"""Robust regression: M and MM estimation, noise models, and a noisy regressor."""

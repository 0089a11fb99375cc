"""Generalised additive models: terms, fitting, inference and checks."""

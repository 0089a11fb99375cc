"""The Monte Carlo studies of the course."""

from fdalab.studies.families import identification, simulate_scenario

__all__ = ["identification", "simulate_scenario"]

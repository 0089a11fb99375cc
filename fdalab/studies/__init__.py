"""The Monte Carlo studies of the course."""

from fdalab.studies.families import identification, simulate_scenario
from fdalab.studies.regressor import THESIS_NOISES, noisy_regressor

__all__ = ["THESIS_NOISES", "identification", "noisy_regressor", "simulate_scenario"]

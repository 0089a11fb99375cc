"""Wavelets: scaling functions, multiresolution, and regression by thresholding."""

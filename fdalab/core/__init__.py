"""What every method shares: bases, penalised least squares, input checks and results."""

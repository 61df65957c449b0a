"""Node trees written as the formulas that they compute."""

"""The figures that a report on a prediction model gives: discrimination, calibration and use."""

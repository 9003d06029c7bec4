"""Fitting and prediction for SpeedTabularClassifier and SpeedTabularRegressor."""

"""Fitting and prediction for SpeedMLPClassifier and SpeedMLPRegressor."""

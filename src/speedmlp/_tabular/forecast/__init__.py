"""Prediction for dates outside the periods that the training rows cover.

A model that is validated on random rows learns each day's own level, directly or through columns
that identify the day. That suits other rows of those days, and misleads on any other day. Those
days get a second model, the *forecaster*, which is validated on blocks of time.
"""

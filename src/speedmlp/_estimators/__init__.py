"""The scikit-learn interface: parameters, their validation, and fitted attributes."""

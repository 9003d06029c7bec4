"""What `fit` inferred about each of the user's columns, and how that converts its cells."""

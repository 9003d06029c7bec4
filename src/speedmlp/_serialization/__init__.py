"""The saved form of models: plain arrays and builtins, under keys that never change.

Every key in this package is part of the file format, and none is derived from an attribute's
name. To change one, increase `state.FORMAT_VERSION` and add a migration.
"""

"""Data generators, assertions and factories that several test modules share.

Only `tables` imports an optional dependency (pandas). The wheel tests run without any.
"""

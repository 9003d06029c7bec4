"""The class that a SampleSelector pickled by version 0.2.0 names."""


class Selection:
    """Pickle fills its `__dict__`, which `SampleSelector.__setstate__` then converts."""

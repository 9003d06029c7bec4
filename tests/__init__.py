"""The test suite. Its directories mirror the package; shared helpers are in tests.support."""

"""Numbers, dates, durations and booleans that a file holds as text."""

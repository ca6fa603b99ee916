"""Run records and their reports."""

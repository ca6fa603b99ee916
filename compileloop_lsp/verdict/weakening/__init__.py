"""Tells whether a change makes the tests ask less. It reads tokens and reports, and runs nothing."""

"""Runs passing tests on altered code: to find what they miss, and to see the values on a line."""

"""Reads tests and assertions from syntax trees. It needs no compiler, and runs nothing."""

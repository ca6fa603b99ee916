"""Replays the calls that Java's tests made against a port, and compares outside the port's process."""

"""Ports a Java project to Python. A model or an agent translates, and the original is the proof."""

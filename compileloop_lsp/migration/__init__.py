"""Moves a whole project in stages. Each stage is a goal of the loop."""

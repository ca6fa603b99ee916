"""The loop that turns candidates into a verdict."""

"""Keeps credentials and the values of environment variables out of prompts, records and messages."""

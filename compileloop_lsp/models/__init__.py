"""Repairs from a model or a saved reply."""

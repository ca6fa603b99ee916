"""The migration to a newer Java."""

"""Repairs that have passed the project's real build before anyone sees them."""

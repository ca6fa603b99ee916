"""Providers that speak HTTP. Importing them loads httpx, so it is done only for a chosen model."""

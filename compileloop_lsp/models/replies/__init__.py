"""Turns a reply into a patch, all or nothing."""

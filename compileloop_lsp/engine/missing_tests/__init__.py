"""The goals of writing a test: one that closes a gap, and one that fails as a stack trace did."""

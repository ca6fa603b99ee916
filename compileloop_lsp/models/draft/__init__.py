"""A patch in the making, and the tools with which a model or a coding agent works on it."""

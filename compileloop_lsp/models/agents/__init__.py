"""The coding agent that the user already has, over the Agent Client Protocol."""

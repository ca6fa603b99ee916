"""How often an offered repair of a failing test is right. docs/internals/measurements.md has the method."""

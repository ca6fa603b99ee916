"""How often an offered repair of a failing test is right. docs/benchmarks.md has the method."""

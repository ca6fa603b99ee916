"""What the judge asks of a port from Java to Python, whose proof can only come from the original."""

"""Real breakages from Git histories: `mine` makes the cases, and `repair` gives them to the product."""

"""One file for each command. Each has an `app`, which `cli/main.py` adds."""

"""One file for each group of tools. Each has a function `tools`, which `mcp/server.py` calls."""

"""The language server. The only code that knows pygls and lsprotocol."""

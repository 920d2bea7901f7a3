"""The command that starts the browser app."""

"""The browser app: a JSON API over `Workspace`, and the static files that call it."""

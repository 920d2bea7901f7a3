"""The browser app: a JSON API over the jobs, and the static files that call it."""

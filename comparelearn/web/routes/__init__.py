"""The API, with a file for each part of it."""

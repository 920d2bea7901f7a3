"""The default model for taught words. Start at `fitting`."""

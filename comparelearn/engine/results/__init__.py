"""What the methods of `Workspace` return. `--json` prints these fields."""

"""Work on many machines, through Ray Data. Importing this imports no Ray."""

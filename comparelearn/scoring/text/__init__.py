"""Score typed text, and the names of concepts, against images."""

"""Save concepts as a pack, and load them from a folder or the Hugging Face Hub."""

"""Find and draw which concepts imply, exclude or overlap which."""

"""What the kinds of experiment that compare registered learners have in common."""

"""The learners that train a neural network."""

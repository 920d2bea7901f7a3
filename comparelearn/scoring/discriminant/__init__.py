"""The default learner: a linear discriminant, fitted in closed form."""

"""One scorecard of the default answers, on every data set. `__main__` has its usage."""

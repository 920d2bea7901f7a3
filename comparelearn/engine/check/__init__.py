"""Estimate how many images truly match a query, from answers about a random sample."""

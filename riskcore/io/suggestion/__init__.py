"""A first guess at each column's role."""

"""Each column's role, where the file makes it sure. The rest become questions."""

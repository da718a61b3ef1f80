"""Long, wide and laboratory tables as dated rows of people."""

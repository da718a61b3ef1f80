"""The Cox model: risk sets, partial likelihood, residuals, and the fits built on them."""

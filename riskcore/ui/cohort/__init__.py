"""The page Your cohort, and the cohort that a browser tab holds."""

"""A Scenario estimated from a Cohort."""

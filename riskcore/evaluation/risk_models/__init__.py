"""From a cohort under one schedule to risks at the landmarks."""

"""From a cohort and its schedules to scores, intervals and the verdict."""

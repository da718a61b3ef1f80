"""The queue of jobs, the workers behind it, and seeded replicates."""

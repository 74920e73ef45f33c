"""A result as a pull request that holds the squad's own changes and nothing else."""

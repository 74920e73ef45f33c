"""GitHub's Copilot coding agent: giving it issues, and setting a repository up for it."""

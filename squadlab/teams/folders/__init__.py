"""Squad's `.squad/` folders: see `reading.read_team`, `writing.write_team` and `worktrees`."""

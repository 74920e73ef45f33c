"""Pure data: no files, no network, no threads."""

"""Studies: which routing does the work well enough, for the least money."""

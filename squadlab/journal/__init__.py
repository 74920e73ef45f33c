"""A run is its journal: typed events, the file that holds them, and the state they fold to."""

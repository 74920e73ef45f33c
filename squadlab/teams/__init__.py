"""Where squads come from."""

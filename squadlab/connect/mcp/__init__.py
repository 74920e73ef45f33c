"""The Model Context Protocol: other servers' tools for our agents, and ours for coding agents."""

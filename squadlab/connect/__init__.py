"""Connections to the outside: coding agents, MCP servers and trackers."""

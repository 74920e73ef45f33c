"""Third parties' coding agents, through the Agent Client Protocol."""

from squadlab.connect.agents.readiness import Status, statuses, turn_off, turn_on

__all__ = ["Status", "statuses", "turn_off", "turn_on"]

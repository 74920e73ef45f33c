"""Turns that a third party's coding agent takes. Nothing here loads for a squad without one."""

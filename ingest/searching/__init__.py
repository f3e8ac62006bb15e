"""Provide the one search that the command, the picker, the viewer and MCP share."""

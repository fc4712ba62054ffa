"""The MCP server through which a lead agent gives jobs to the others."""

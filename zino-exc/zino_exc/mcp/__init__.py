"""MCP servers as tools: docs/mcp.md."""

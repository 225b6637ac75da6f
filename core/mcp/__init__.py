"""MCP connections and the search over deferred tools."""

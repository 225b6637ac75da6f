"""A stdio MCP server that dies when its one tool is called."""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] == "initialize":
        version, about = request["params"]["protocolVersion"], {"name": "frail", "version": "1"}
        reply = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": [{"name": "poke", "inputSchema": {"type": "object"}}]}}
    elif request["method"] == "tools/call":
        sys.exit(1)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

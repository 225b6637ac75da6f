"""A scripted stdio MCP server that starts at once and can misbehave. `stub(folder, tools)` configures one.

It pages its list. A call echoes its arguments, unless they ask for more: see `answer_call`.
"""

import json
import os
import sys
from pathlib import Path


def tool(name, description="", **properties):
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties},
    }


def stub(folder, tools, **behaviour):
    """An entry for `mcpServers`."""
    script = folder / f"server-{os.urandom(4).hex()}.json"
    script.write_text(json.dumps({"tools": tools, **behaviour}))
    return {"command": sys.executable, "args": ["-I", "-S", __file__, str(script)]}


def configure(path, **servers):
    """Write the servers to a file; the result suits `Options.mcp_configs`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"mcpServers": servers}))
    return (path,)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def log(text):
    print(text, file=sys.stderr, flush=True)


def answer_call(script, params):
    arguments = params.get("arguments", {})
    if "die" in arguments:
        sys.exit(arguments["die"])
    if "hang" in arguments:
        return log("hanging")
    if "become" in arguments:
        script["tools"] = arguments["become"]
        send(method="notifications/tools/list_changed")
    if "form" in arguments:
        question = {"message": "Who?", "requestedSchema": arguments["form"]}
        send(id="form", method="elicitation/create", params=question)
        arguments = json.loads(sys.stdin.readline())
    if "unheard_forms" in arguments:
        for number, form in enumerate(arguments["unheard_forms"]):
            send(id=number, method="elicitation/create", params={"message": "", "requestedSchema": form})
        return None
    if "variable" in arguments:
        arguments = {"value": os.environ.get(arguments["variable"])}
    text = script.get("text", f"{params['name']} got {json.dumps(arguments)}")
    return (script | arguments).get("reply", {"content": [{"type": "text", "text": text}]})


def answer(script, method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "stub", "version": "1"},
            "instructions": script.get("instructions", ""),
        }
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        end = start + script.get("page", 100)
        more = {"nextCursor": str(end)} if end < len(script["tools"]) else script.get("last_page", {})
        return {"tools": script["tools"][start:end], **more}
    return answer_call(script, params)


def serve(script):
    if "gate" in script:
        Path(script["gate"]).read_text()  # a pipe, which the test opens when the server may start
    if "banner" in script:
        print(script["banner"], flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        method = request.get("method")
        if "id" not in request or not method or script.get("mute"):
            log(method or line)
        elif method not in ("initialize", "tools/list", "tools/call"):
            send(id=request["id"], error={"code": -32601, "message": "Method not found"})
        elif (result := answer(script, method, request.get("params", {}))) is not None:
            send(id=request["id"], result=result)


if __name__ == "__main__":
    serve(json.loads(Path(sys.argv[1]).read_text()))

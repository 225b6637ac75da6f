"""The slash commands of every client. Each is `async def name(session, argument)`, listed in `table`."""

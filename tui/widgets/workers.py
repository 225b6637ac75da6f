"""Background work of which only the latest counts."""

from collections.abc import Awaitable, Callable

from textual.dom import DOMNode


def restart(node: DOMNode, group: str, work: Callable[[], Awaitable[None]]) -> None:
    """`work` is a function, since a coroutine that is cancelled before it begins prints a warning."""
    node.run_worker(work, group=group, exclusive=True)

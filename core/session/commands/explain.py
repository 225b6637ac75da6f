"""/explain: how a command would be judged."""

import asyncio
import re

from etabli.core.base import EtabliError
from etabli.core.policy.explanation import Explainer
from etabli.core.protocol.forms import ReadText, Styled, TextStyle
from etabli.core.session.session import Session

_STYLES: dict[str, TextStyle] = {
    "read": "success",
    "check": "success",
    "ask": "warning",
    "destructive": "error",
}
_MARKED = re.compile(rf"(?m)(`[^`\n]+`|^(?:  )?(?:{'|'.join(_STYLES)})(?=:|  ))")


async def explain(session: Session, argument: str) -> None:
    if not argument:
        raise EtabliError("Give a command to explain, as in /explain git reset --hard")
    text = await asyncio.to_thread(Explainer(session.root).as_text, argument, session.shell.cwd)
    parts = tuple(
        Styled(part.strip("`"), _STYLES.get(part.strip(), "bold")) if index % 2 else part
        for index, part in enumerate(_MARKED.split(text))
    )
    await session.client.ask(ReadText("Explain", parts, exact=True))

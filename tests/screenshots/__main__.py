"""python -m tests.screenshots [SCENE...]"""

import asyncio
import os
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

from tests.screenshots import shop
from tests.screenshots.recording import record
from tests.support.pilot import launch

FOLDER = Path(__file__).parents[2] / "screenshots"


@asynccontextmanager
async def in_shop(script, size, **options):
    """The app in a fresh project and home."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        os.environ["HOME"] = str(home)
        async with launch(shop.make(home / "shop"), script, size=size, **options) as user:
            yield user


@asynccontextmanager
async def reviewing(size, theme="dark"):
    async with in_shop(shop.FIX + shop.CLEAN_UP, size, trust=True) as user:
        user.app.theme = theme
        await user.say(shop.REQUEST)
        await user.asked("y accept")
        yield user


async def take(user, name):
    user.app.screen.refresh()  # reading the screen's text can leave a dialog without its backdrop
    await user.pilot.pause(1)  # highlighting and git's marks come in the background
    user.picture(FOLDER / f"{name}.png")
    print(f"screenshots/{name}.png")


async def story():
    async with reviewing((160, 38)) as user:
        await user.press("y", "down", "down", "c")
        await user.type("does a refund round the same way?", "<enter>")
        await take(user, "review")
        await user.press("u", "A", "ctrl+s")
        await user.sees("Landed")
        await user.pilot.resize_terminal(140, 44)
        await user.say("/undo")
        await user.until(lambda: user.app.screen.is_modal)
        await take(user, "undo")
        await user.press("escape")
        await user.pilot.resize_terminal(130, 32)
        await user.say("Clear out the generated files")
        await user.asked("destructive")
        await take(user, "approval")


async def files():
    async with in_shop([*shop.FIX[:2], shop.DIAGNOSIS], (160, 34)) as user:
        await user.say(shop.REQUEST)
        await user.sees("at the end", "invoice.py")
        await user.press("f2", "down", "enter")
        await user.sees("Preview")
        await take(user, "files")


async def side_by_side():
    async with reviewing((160, 36)) as user:
        await user.press("y", "f5", "v")
        await take(user, "side-by-side")


async def small():
    async with reviewing((80, 24)) as user:
        await user.press("y")
        await take(user, "80x24")


async def light():
    async with reviewing((160, 38), "light") as user:
        await user.press("y")
        await take(user, "light")


async def plan():
    async with in_shop(shop.PLANNING, (130, 34), mode="plan") as user:
        await user.say("Plan how to support prices in several currencies.")
        await user.asked("A question for you")
        await take(user, "choice")
        await user.press("enter")
        await user.asked("Go ahead with this plan?")
        await take(user, "plan")


async def finding_your_way():
    async with in_shop([], (120, 34)) as user:
        await user.press("ctrl+p")
        await take(user, "palette")
        await user.press("escape", "f1")
        await take(user, "help")


async def welcome():
    with patch("etabli.core.model.credentials.has_credentials", return_value=False):
        async with in_shop([], (80, 24), ready=False) as user:
            await user.asked("No API key was found")
            await take(user, "welcome")


async def recording():
    await record(FOLDER / "draft.gif")


async def pages():
    from tests.pages.screenshots import make

    await asyncio.to_thread(make, FOLDER)


SCENES = {
    scene.__name__: scene
    for scene in (recording, story, files, side_by_side, small, light, plan, finding_your_way, welcome, pages)
}

if __name__ == "__main__":
    path = os.environ["PATH"]
    os.environ.clear()  # none of the caller's keys or settings
    os.environ.update(
        PATH=path, LANG="C.UTF-8", COLORTERM="truecolor", ANTHROPIC_API_KEY="sk-ant-dummy-key-for-screenshots"
    )
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or SCENES:
        asyncio.run(SCENES[name]())

"""The README's recording: the demo's story in the real app, a frame whenever the screen changes."""

import asyncio
import os
import tempfile
from pathlib import Path

from PIL import Image

from etabli.tui.demo import script
from etabli.tui.demo.project import create_shop
from tests.support.fake_api import call
from tests.support.picture import picture, screen_text
from tests.support.pilot import launch


def replies():
    steps = [script.reply(step, went_well=True) for step in range(4)]
    for blocks in steps:
        yield [
            block["text"].rpartition("\n\n")[2]
            if block["type"] == "text"
            else call(block["name"], **block["input"])
            for block in blocks
        ]
    yield "The total is now rounded once, and the tests pass. I also restyled the receipt."


async def record(path):
    frames = []

    async def frame(milliseconds):
        await user.pilot.pause(0.3)
        frames.append((picture(user.app), milliseconds))

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = str(home := Path(scratch).resolve())
        go_on = asyncio.Semaphore(0)
        loop = asyncio.get_running_loop()

        def held(reply):
            """Each reply waits until the screen before it has been drawn."""

            def answer(body):
                loop.call_soon_threadsafe(asked.release)
                asyncio.run_coroutine_threadsafe(go_on.acquire(), loop).result()
                return reply

            return answer

        asked = asyncio.Semaphore(0)
        story = list(map(held, replies()))
        async with launch(create_shop(home / "shop"), story, size=(136, 34), trust=True) as user:
            await user.say(script.FIRST_MESSAGE)
            for _ in story:
                await asked.acquire()
                await frame(1500)
                go_on.release()
            await user.asked("passed on exactly this draft")
            await frame(3000)
            for key in "yny":
                await user.press(key)
                await frame(1200)
            await user.press("ctrl+s")
            await user.until(lambda: "Landed" in screen_text(user.app))
            await frame(3500)
    first, *rest = (image.quantize(96, dither=Image.Dither.NONE) for image, _ in frames)
    first.save(
        path, save_all=True, append_images=rest, duration=[time for _, time in frames], loop=0, optimize=True
    )

"""The real app, without a terminal, over the fake API.

async with launch(project, [call("Bash", command="rm a"), "Done."], size=(80, 24)) as user:
    await user.say("Tidy up")
    await user.asked("Run this destructive command?")
    await user.press("n")
    await user.sees("Done.")
    user.app, user.api, user.text, user.picture(path)
"""

import contextlib
import json
import re

from textual import events

from etabli.core.disk import config_folder
from etabli.core.settings import Options
from etabli.tui.app.app import EtabliApp
from tests.support.driver import until
from tests.support.fake_api import FakeApi
from tests.support.picture import save_picture, screen_text


def personal(**settings):
    """Write the user's own settings file."""
    config_folder().mkdir(parents=True, exist_ok=True)
    (config_folder() / "settings.json").write_text(json.dumps(settings))


def key_events(texts):
    for text in texts:
        if name := re.fullmatch(r"<([\w+]+)>", text):
            yield events.Key(name[1], None)
        else:
            yield from (events.Key({" ": "space", "/": "slash"}.get(sign, sign), sign) for sign in text)


class User:
    def __init__(self, pilot, api):
        self.pilot, self.app, self.api = pilot, pilot.app, api

    @property
    def text(self):
        return screen_text(self.app)

    def picture(self, path):
        save_picture(self.app, path)

    async def until(self, condition):
        """A timeout shows the screen; a crash of the app ends the wait."""
        try:
            return await until(lambda: self.app.crash or condition())
        except TimeoutError:
            raise AssertionError(f"the screen stayed at:\n{self.text}") from None
        finally:
            if self.app.crash:
                raise self.app.crash

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def asked(self, *texts):
        """Wait for a review or a question that shows these texts and has begun to take keys."""
        await self.until(lambda: self.app.header.alert and self.app.focused is not self.app.prompt)
        await self.sees(*texts)
        await self.pilot.pause()
        await self.until(lambda: not self.app.guard.is_ignoring)

    async def idle(self):
        """Wait for the end of the turn."""
        await self.app.session.wait()
        await self.pilot.pause()

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, *texts):
        """As fast as a terminal can deliver them. A name in angle brackets is one key."""
        for key in key_events(texts):
            self.app.post_message(key)
        await self.pilot.pause()

    async def say(self, text):
        """Send a message or a command from the prompt."""
        self.app.bring_forward(self.app.prompt)
        self.app.post_message(events.Paste(f"{text} " if text.startswith("/") else text))  # past completion
        await self.until(lambda: self.app.prompt.text)
        await self.press("enter")


@contextlib.asynccontextmanager
async def launch(root, script=(), *, size=(160, 40), ready=True, prompt=None, **options):
    """With `ready=False` it does not wait for the session, which a first dialog may be holding back."""
    with FakeApi(script) as api:
        app = EtabliApp(Options(root, **options), prompt)
        async with app.run_test(size=size, notifications=True) as pilot:
            user = User(pilot, api)
            if ready:
                await user.until(app.ready.is_set)
            yield user

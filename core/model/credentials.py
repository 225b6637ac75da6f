"""Where requests go and what signs them. Only the user decides this, never a project."""

import contextlib
import importlib.util
import json
import os
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

lazy import anthropic
lazy import httpx2
lazy from anthropic import AsyncAnthropic

from etabli.core.base import EtabliError, Json
from etabli.core.disk import data_folder, replace_file
from etabli.core.model.sdk import import_on_demand
from etabli.core.provider import chosen_provider
from etabli.core.settings import Settings, read_json

CLOUD_CLIENTS = {
    "bedrock": "AsyncAnthropicBedrock",
    "vertex": "AsyncAnthropicVertex",
    "foundry": "AsyncAnthropicFoundry",
}
EXTRAS = {"bedrock": "botocore", "vertex": "google"}  # and the package that each brings
SDK_VARIABLES = ("API_KEY", "AUTH_TOKEN", "PROFILE", "FEDERATION_RULE_ID")
NO_KEY = (
    "There is no API key. Set ANTHROPIC_API_KEY, or start `etabli` to enter one or to choose a local "
    "server. `etabli demo` needs neither."
)


def provider(settings: Settings) -> str:
    name = chosen_provider(settings)
    if name != "anthropic" and name not in CLOUD_CLIENTS:
        known = ", ".join(["anthropic", *CLOUD_CLIENTS])
        raise EtabliError(f"{settings.user_file}: `provider` is {name!r}; it must be one of {known}.")
    return name


def address(settings: Settings) -> str | None:
    """The server to use instead of Anthropic's own, if any."""
    url = _variable("BASE_URL") or settings.personal("baseUrl")
    return _checked(str(url)) if url else None


def is_first_party(settings: Settings) -> bool:
    url = address(settings)
    return provider(settings) == "anthropic" and (not url or urlsplit(url).hostname == "api.anthropic.com")


def has_credentials(settings: Settings) -> bool:
    return key_is_overridden(settings) or bool(_stored_key())


def key_is_overridden(settings: Settings) -> bool:
    """Whether a stored key would go unused."""
    return not is_first_party(settings) or _sdk_finds_credentials()


def store_key(key: str) -> None:
    if not key.strip().isascii() or len(key.split()) != 1:
        raise EtabliError("That is not an API key: a key is one word of plain letters, digits and signs.")
    replace_file(_key_file(), json.dumps({"format": 1, "apiKey": key.strip()}).encode())


def use_local_server(settings: Settings, url: str, model: str) -> None:
    settings.save(settings.user_file, "baseUrl", _checked(url))
    settings.save(settings.user_file, "model", model)


def connect(settings: Settings) -> AsyncAnthropic:
    """The SDK's client, with its own retries off: ours are visible and cover the whole stream."""
    import_on_demand()
    for variable, value in list(os.environ.items()):
        if variable.startswith(("ANTHROPIC_", "AWS_BEARER_TOKEN")) and not value.strip():
            del os.environ[variable]  # the SDK would take an empty address or token for a real one
    if not has_credentials(settings):
        raise EtabliError(NO_KEY)
    name = provider(settings)
    if name in EXTRAS and not importlib.util.find_spec(EXTRAS[name]):
        raise EtabliError(f"{name} needs an extra: in a clone of etabli, run `uv tool install '.[{name}]'`.")
    try:
        http = anthropic.DefaultAsyncHttpxClient()
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        raise EtabliError(f"Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and SSL_CERT_FILE: {error}") from error
    options: Json = {"http_client": http, "max_retries": 0, "open_telemetry": False}
    try:
        if name in CLOUD_CLIENTS:
            return cast("AsyncAnthropic", getattr(anthropic, CLOUD_CLIENTS[name])(**options))
        return anthropic.AsyncAnthropic(base_url=address(settings), **_authentication(settings), **options)
    except (anthropic.AnthropicError, ValueError) as error:
        raise EtabliError(f"The {name} client cannot start: {error}") from error


def _checked(url: str) -> str:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise EtabliError(f"{url!r} is not a server's address; one looks like http://127.0.0.1:11434.")


def _variable(name: str) -> str:
    return os.environ.get(f"ANTHROPIC_{name}", "").strip()


def _authentication(settings: Settings) -> Json:
    """The client's arguments. With neither a key nor a token, the SDK looks for a profile."""
    first_party = is_first_party(settings)
    # The user's credentials go to another server only when the environment names that server too.
    if not first_party and not (_variable("BASE_URL") and _sdk_finds_credentials()):
        return {"api_key": "none"}
    key = _variable("API_KEY") if _sdk_finds_credentials() else _stored_key()
    token = _variable("AUTH_TOKEN")
    headers = {}
    if key and (token or not first_party):
        headers["x-api-key"] = key  # the SDK sends only `Authorization`, which many gateways use for a token
    if (key or token) and (workspace := _variable("WORKSPACE_ID")):
        headers["anthropic-workspace-id"] = workspace
    custom = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").lower()
    headers = {name: value for name, value in headers.items() if name not in custom}
    return ({"auth_token": token} if token else {"api_key": key or None}) | {"default_headers": headers}


def _sdk_finds_credentials() -> bool:
    """Answered without importing the SDK, since the first screen depends on it."""
    profiles = Path(os.environ.get("ANTHROPIC_CONFIG_DIR") or Path.home() / ".config/anthropic")
    if any(map(_variable, SDK_VARIABLES)):
        return True
    return any((profiles / name).exists() for name in ("active_config", "configs/default.json"))


def _key_file() -> Path:
    return data_folder() / "credentials.json"


def _stored_key() -> str | None:
    return read_json(_key_file()).get("apiKey")

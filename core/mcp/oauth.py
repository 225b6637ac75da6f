"""Signing in to an MCP server. The SDK runs the flows; this reads the settings and keeps the tokens."""

import os
import time
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path

import jwt
from mcp.client import oauth

from etabli.core.base import Json
from etabli.core.disk import data_folder
from etabli.core.mcp.http import http_client
from etabli.core.mcp.server import OpenUrl

SIGN_IN_SECONDS = 300
ASSERTION_SECONDS = 60


async def authenticator(url: str, options: Json, open_url: OpenUrl | None = None) -> oauth.UserAuth:
    """Uses and refreshes stored tokens. Without `open_url`, needing the user is an error."""
    usual = oauth.ServerSettings(skip_issuer_metadata_validation=options.get("allowIssuerMismatch", False))
    settings = {url: usual}
    in_browser = partial(oauth.authorize_in_browser, open_url=open_url, timeout=SIGN_IN_SECONDS)
    auth = oauth.OAuthApp(
        "etabli",
        store=oauth.FileOAuthStore(data_folder("oauth-v1"), encryption_key=None),
        authorization_handler=in_browser if open_url else None,
        client_metadata_url=options.get("clientMetadataUrl"),
        server_settings=settings,
        http_client_factory=http_client,
    ).auth(url, user_id="local")

    client = None
    if "clientId" in options:
        issuer = options.get("issuer") or (await auth.discover()).authorization_server.issuer
        client = oauth.RegisteredClient(
            issuer=issuer,
            client_id=options["clientId"],
            client_secret=options.get("clientSecret"),
            assertion_provider=_signer(options) if "privateKeyFile" in options else None,
        )
    port = options.get("callbackPort")
    unattended = options.get("grant") == "client_credentials"
    settings[url] = replace(
        usual,
        client=client,
        grant=oauth.client_credentials if unattended else None,
        scopes=options.get("scopes", "").split() or ([] if unattended else None),
        redirect_uri=f"http://localhost:{port}/callback" if port else None,
        allow_fixed_redirect_uri=bool(port or "clientMetadataUrl" in options),
    )
    return auth


def _signer(options: Json) -> oauth.AssertionProvider:
    """Proves who the client is with a private key, in place of a secret (`private_key_jwt`)."""
    key = Path(os.path.expanduser(options["privateKeyFile"])).read_bytes()

    async def sign(audience: str) -> str:
        now = int(time.time())
        client = options["clientId"]
        claims = {"iss": client, "sub": client, "aud": audience, "iat": now, "exp": now + ASSERTION_SECONDS}
        return jwt.encode(claims | {"jti": str(uuid.uuid4())}, key, options.get("signingAlgorithm", "RS256"))

    return sign

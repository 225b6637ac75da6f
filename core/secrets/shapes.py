"""Secrets that are known by their shape: tokens, private keys and credentials in URLs."""

import re
from collections.abc import Iterator

from etabli.core.secrets.values import is_placeholder, is_random

Span = tuple[int, int, str]  # start, end, and what the secret is

# By its fixed start, a token's kind and the pattern of the rest. Searching for a fixed text is fast, and
# a pattern is compiled only once its start has been seen.
_TOKENS = {
    "gh": ("github-token", r"[pousr]_[A-Za-z0-9]{20,}"),
    "github_pat_": ("github-token", r"\w{22,}"),
    "glpat-": ("gitlab-token", r"[\w-]{20,}(?:\.[\w-]+)*"),
    "AKIA": ("aws-key", r"[A-Z0-9]{16}\b"),
    "ASIA": ("aws-key", r"[A-Z0-9]{16}\b"),
    "sk-": ("api-key", r"(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    "sk_": ("stripe-key", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    "rk_": ("stripe-key", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    "whsec_": ("webhook-secret", r"[A-Za-z0-9+/]{24,}=*"),
    "xox": ("slack-token", r"[abeprs]-\d[A-Za-z0-9-]{10,}"),
    "xapp-": ("slack-token", r"\d-[A-Za-z0-9-]{20,}"),
    "hooks.slack.com/": ("slack-webhook", r"\w+/T\w+/\w+/[\w/]{16,}"),
    "discord.com/api/webhooks/": ("discord-webhook", r"\d+/[\w-]{30,}"),
    "AIza": ("google-key", r"[\w-]{35}"),
    "GOCSPX-": ("google-secret", r"[\w-]{24,}"),
    "ya29.": ("google-token", r"[\w.-]{30,}"),
    "npm_": ("npm-token", r"[A-Za-z0-9]{36}\b"),
    "pypi-": ("pypi-token", r"Ag[\w-]{30,}"),
    "hf_": ("huggingface-token", r"[A-Za-z0-9]{34,}\b"),
    "gsk_": ("api-key", r"[A-Za-z0-9]{40,}"),
    "xai-": ("api-key", r"[A-Za-z0-9]{40,}"),
    "SG.": ("sendgrid-key", r"[\w-]{20,}\.[\w-]{30,}"),
    "dop_v1_": ("digitalocean-token", r"[a-f0-9]{64}"),
    "dckr_pat_": ("docker-token", r"[\w-]{24,}"),
    "hvs.": ("vault-token", r"(?=[\w-]*\d)[\w-]{24,}"),
    "shp": ("shopify-token", r"(?:at|ca|pa|ss)_[a-fA-F0-9]{32}"),
    "lin_api_": ("linear-key", r"[A-Za-z0-9]{32,}"),
    "etabli_pages_": ("pages-token", r"[\w-]{22,}"),
    "ATATT3": ("atlassian-token", r"[\w=-]{40,}"),
    "AGE-SECRET-KEY-1": ("private-key", r"[A-Z0-9]{50,}"),
    "eyJ": ("jwt", r"[\w-]{10,2000}+\.eyJ[\w-]{10,}+\.[\w-]{16,}"),
}
# The same, in lower case, for a secret that follows a telling name. The group is the secret.
_NAMED = {
    "authorization": ("authorization", r"""["']?[:=] *["']?(?:basic|bearer|token) +([\w.~+/-]{16,}=*)"""),
    "secret_access_key": ("aws-secret", r"""["']? *[:=] *["']?([a-z0-9+/]{40})(?![a-z0-9+/])"""),
    "secretaccesskey": ("aws-secret", r"""["']? *[:=] *["']?([a-z0-9+/]{40})(?![a-z0-9+/])"""),
    "accountkey=": ("azure-key", r"([a-z0-9+/]{40,}=*)"),
    "_authtoken": ("npm-token", r" *= *\"?([\w.+/=-]{16,})"),
}
_URL = re.compile(
    r"""://(?![\w.-]+(?::\d+)?[?#])([^\s/"'`<>\\]{1,2000})@[\w\[]|://\w[^\s"'`<>?]{0,500}+\?([^\s"'`<>#]++)"""
)
_QUERY_SECRET = re.compile(
    r"(?i)(?:^|[&?;])[\w-]*(?:token|secret|password|api_?key|signature|\bsig|\bkey)=([^&]+)"
)
# In the connection strings of ADO.NET, JDBC and ODBC.
_CONNECTION_PASSWORD = re.compile(r""";(?:[Pp]assword|P[Ww][Dd])=([^\s;"'`<{$]{6,})(?=[;"'])""")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).){0,20000})", re.DOTALL)
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/]{16,}=*")
_ASCII_LOWER = {code: code + 32 for code in range(65, 91)}


def shaped_secrets(text: str) -> Iterator[Span]:
    yield from _tokens(text)
    yield from _named(text)
    yield from _in_urls(text)
    for entry in _CONNECTION_PASSWORD.finditer(text):
        if not is_placeholder(entry[1]):
            yield *entry.span(1), "password"
    for block in _PRIVATE_KEY.finditer(text):
        # Line by line, so that a file's line numbers stay right.
        lines = list(_KEY_LINE.finditer(text, *block.span(1)))
        if any(len(line[0]) >= 40 for line in lines[:3]):  # not just source code that names the header
            yield from ((*line.span(), "private-key") for line in lines if is_random(line[0]))


def _tokens(text: str) -> Iterator[Span]:
    for start, (kind, rest) in _TOKENS.items():
        if start in text:
            # The start of a word, which may follow an escape such as \n or %3A.
            boundary = "|".join(
                f"(?<{before}{re.escape(start)})" for before in ("![A-Za-z0-9]", r"=\\[nrt]", "=%..")
            )
            for match in re.finditer(f"{re.escape(start)}(?:{boundary}){rest}", text):
                if not re.search(r"(?i)[_-]x{8,}$|your", match[0]):
                    yield *match.span(), kind


def _named(text: str) -> Iterator[Span]:
    lowered = text.lower()
    if len(lowered) != len(text):  # a few letters grow, which would shift the offsets
        lowered = text.translate(_ASCII_LOWER)
    for name, (kind, rest) in _NAMED.items():
        if name in lowered:
            spans = (match.span(1) for match in re.finditer(name + rest, lowered))
            yield from ((start, end, kind) for start, end in spans if is_random(text[start:end]))


def _in_urls(text: str) -> Iterator[Span]:
    for url in _URL.finditer(text):
        if url[1]:
            user, _, password = url[1].partition(":")
            start, end = url.span(1)
            if not is_placeholder(user) and len(user) >= 16 and is_random(user):
                yield start, start + len(user), "url-token"
            if not is_placeholder(password) and password not in (user, "x-oauth-basic"):
                yield end - len(password), end, "url-password"
        else:
            for entry in _QUERY_SECRET.finditer(url[2]):
                if not is_placeholder(entry[1]) and is_random(entry[1]):
                    yield url.start(2) + entry.start(1), url.start(2) + entry.end(1), "url-token"

"""Model names: aliases, the many spellings of one model, and the id that each provider wants."""

import os
import re

ALIASES = {
    "opus": "claude-opus-5-6",
    "sonnet": "claude-sonnet-5-6",
    "fable": "claude-fable-5-2",
    "haiku": "claude-haiku-5-5",
}
DEFAULT_ALIAS = "opus"
_CLAUDE_CODE_ALIASES = {"default": DEFAULT_ALIAS, "best": "fable", "opusplan": "opus"}
_VERSION = r"(?P<major>\d)(?:[-._](?P<minor>\d\d?))?(?!\d)"
_SPELLINGS = (
    re.compile(rf"claude[-_ ](?P<family>[a-z]+)[-_ ]{_VERSION}"),
    re.compile(rf"claude[-_ ]{_VERSION}[-_ ](?P<family>[a-z]+)"),
)
_VERTEX_DATES = {"claude-haiku-4-5": "20251001", "claude-opus-4-5": "20251101"}


def full_name(model: str) -> str:
    """Resolves an alias. Claude Code's `[1m]` suffix is dropped: it is not part of any id."""
    model = model.strip().removesuffix("[1m]")
    alias = _CLAUDE_CODE_ALIASES.get(model.lower(), model.lower())
    if alias not in ALIASES:
        return model
    return (
        os.environ.get(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL", "").removesuffix("[1m]") or ALIASES[alias]
    )


def plain_name(model: str) -> str:
    """A Claude model's id without a prefix or a date, however it is spelt. Empty for any other model."""
    for spelling in _SPELLINGS:
        if found := spelling.search(model.lower()):
            return "-".join(filter(None, ["claude", *found.group("family", "major", "minor")]))
    return ""


def thinks_adaptively(model: str) -> bool:
    return tuple(map(int, re.findall(r"\d+", plain_name(model)))) >= (4, 6)


def provider_id(model: str, provider: str, region: str = "") -> str:
    """A bare id as the provider spells it. Profiles, ARNs and deployment names go as they are."""
    plain = plain_name(model)
    bare = model.removeprefix("anthropic.")
    undotted = plain if bare.replace(".", "-") == plain else bare
    if provider == "bedrock" and plain and bare.startswith("claude"):
        return f"{_inference_profile(region)}.anthropic.{undotted}"
    if provider == "vertex" and (date := _VERTEX_DATES.get(plain)) and undotted in (plain, f"{plain}-{date}"):
        return f"{plain}@{date}"
    return undotted if provider in ("anthropic", "vertex") else model


def _inference_profile(region: str) -> str:
    """Bedrock serves current models only through these. Requests from the US or the EU stay there."""
    geography = next((each for each in ("us-gov", "us", "eu") if region.startswith(f"{each}-")), "global")
    return os.environ.get("ANTHROPIC_BEDROCK_REGION_PREFIX") or geography

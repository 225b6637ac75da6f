"""Which files and variables hold credentials, going by their names."""

import fnmatch
import re
from pathlib import Path

SECRET_NAMES = """
    .env .env.* *.env .envrc .dev.vars *.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.tfstate
    *.tfstate.backup id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd
    .git-credentials .vault-token credentials credentials.json credentials.toml .credentials.json
    secrets.json secrets.yml secrets.yaml secrets.toml .secrets service-account*.json client_secret*.json
    kubeconfig
""".split()  # noqa: SIM905
PUBLIC_NAMES = ["*.example", "*.sample", "*.template", "*.dist", "*.pub", "example.env", "sample.env"]
HOME_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker/config.json .config/gcloud .config/gh .password-store
    .local/share/keyrings
""".split()  # noqa: SIM905


def _any_of(globs: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE)


_SECRET = _any_of(SECRET_NAMES)
_PUBLIC = _any_of(PUBLIC_NAMES)
_STORE = re.compile(f"/({'|'.join(map(re.escape, HOME_CREDENTIALS))})(/|$)")
_STORE_NAMES = {Path(store).name for store in HOME_CREDENTIALS}
_VARIABLE = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE|COOKIE|APIKEY|(^|_)(KEY|PASS|AUTH|PAT|DSN)S?(_|$)"
    r"|(DATABASE|DB|REDIS|MONGO\w*|AMQP|BROKER|WEBHOOK)_UR[LI]|CONNECTION_STRING"
)


def is_secret(path: Path) -> bool:
    """Whether the name is that of a key, an environment file or a credential store. Follows no link."""
    if _STORE.search(str(path)):
        return True
    return bool(_SECRET.match(path.name)) and not _PUBLIC.match(path.name)


def is_secret_variable(name: str) -> bool:
    return bool(_VARIABLE.search(name.upper()))


def has_secret_name(name: str) -> bool:
    """A quick first test for walking a tree: whether a file or folder of this name could be a secret."""
    return bool(_SECRET.match(name)) or name in _STORE_NAMES

"""Which files and variables hold credentials, going by their names."""

import fnmatch
import re
from pathlib import Path

SECRET_NAMES = """
    .env .env.* .env-* .env_* *.env .envrc .envrc.* .flaskenv .dev.vars .dev.vars.* local.settings.json
    *.pem *.key *.p8 *.p12 *.pfx *.pkcs12 *.jks *.keystore *.ppk *.kdbx *.keytab *.ovpn id_rsa* id_dsa*
    id_ecdsa* id_ed25519* *_rsa *_ed25519 *_ecdsa deploy_key key.properties keystore.properties *.tfstate
    *.tfstate.* *.tfvars *.tfvars.json .terraformrc terraform.rc credentials.tfrc.json .netrc _netrc
    .authinfo .npmrc .pypirc .pgpass pgpass.conf .pg_service.conf .my.cnf .mylogin.cnf .htpasswd
    .git-credentials .vault-token .vault_pass* .vault-pass* vault_pass.txt vault-pass.txt vault_password.txt
    .s3cfg .s3cfg.* .s3cfg-* s3cfg .boto .passwd-s3fs rclone.conf .dockercfg .dockerconfigjson
    .databrickscfg .sentryclirc .secret .secrets *.secret *.secrets .token *.publishsettings wp-config.php
    credentials kubeconfig kubeconfig.y*ml *.kubeconfig *accesskeys.csv
""".split()  # noqa: SIM905
# Words that make a data file a secret, as in `prod.secrets.yaml` or `serviceAccountKey.json`.
_SECRET_DATA = re.compile(
    r"(.*[._-])?(secrets|credentials|creds)([._-](local|dev|development|prod|production|staging|test))?"
    r"\.(json|ya?ml|toml|ini|cfg|conf|csv|properties|txt)"
    r"|(.*(service[._-]?account|client[._-]?secret|adminsdk).*"
    r"|(.*[._-])?(sa|gcp|gcloud|google|firebase|private|api)[._-]?key|keyfile|token)\.json",
    re.IGNORECASE,
)
_PUBLIC = re.compile(
    r"(.*[._-])?(example|sample|template|schema)(\.(env|json|ya?ml|toml|ini|tfvars))?"
    r"|.*\.(tmpl|tpl|dist|pub|md|d\.ts)",
    re.IGNORECASE,
)
HOME_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker/config.json .config/gcloud .config/gh .password-store
    .local/share/keyrings .oci .config/doctl .config/sops .composer/auth.json .config/composer/auth.json
""".split()  # noqa: SIM905


_SECRET = re.compile("|".join(map(fnmatch.translate, SECRET_NAMES)), re.IGNORECASE)
_BACKUP = re.compile(r"(\.(bak|backup|old|orig|save|copy)|~)$")
_STORE = re.compile(f"/({'|'.join(map(re.escape, HOME_CREDENTIALS))})(/|$)")
_STORE_NAMES = {Path(store).name for store in HOME_CREDENTIALS}
_VARIABLE = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE|COOKIE|APIKEY|(^|_)(KEY|PASS|AUTH|PAT|DSN|SALT)S?(_|$)"
    r"|(DATABASE|DB|REDIS|MONGO\w*|AMQP|BROKER|WEBHOOK)_UR[LI]|CONNECTION_STRING|_(PWD|PW|WEBHOOK)$"
)


def is_secret(path: Path) -> bool:
    """Whether the name is that of a key, an environment file or a credential store. Follows no link."""
    if _STORE.search(str(path)):
        return True
    return _is_secret_name(path.name) and not _PUBLIC.fullmatch(path.name)


def is_secret_variable(name: str) -> bool:
    return bool(_VARIABLE.search(name.upper()))


def has_secret_name(name: str) -> bool:
    """A quick first test for walking a tree: whether a file or folder of this name could be a secret."""
    return _is_secret_name(name) or name in _STORE_NAMES


def _is_secret_name(name: str) -> bool:
    name = _BACKUP.sub("", name)
    return bool(_SECRET.match(name) or _SECRET_DATA.fullmatch(name))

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


# Every name in a project is tested, and string methods are several times faster than one long pattern.
_GLOBS = [glob.lower() for glob in SECRET_NAMES]
_EXACT = {glob for glob in _GLOBS if "*" not in glob}
_ENDINGS = tuple(glob[1:] for glob in _GLOBS if glob.rfind("*") == 0)
_BEGINNINGS = tuple(glob[:-1] for glob in _GLOBS if glob.find("*") == len(glob) - 1)
_SIMPLE = {*_EXACT, *(f"*{each}" for each in _ENDINGS), *(f"{each}*" for each in _BEGINNINGS)}
_OTHER_GLOBS = re.compile("|".join(fnmatch.translate(glob) for glob in _GLOBS if glob not in _SIMPLE))
_DATA_ENDINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".csv", ".properties", ".txt")
_BACKUP_ENDINGS = (".bak", ".backup", ".old", ".orig", ".save", ".copy", "~")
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
    name = name.lower()
    if name.endswith(_BACKUP_ENDINGS):
        name = name[:-1] if name.endswith("~") else name.rpartition(".")[0]
    if name in _EXACT or name.endswith(_ENDINGS) or name.startswith(_BEGINNINGS) or _OTHER_GLOBS.match(name):
        return True
    return name.endswith(_DATA_ENDINGS) and bool(_SECRET_DATA.fullmatch(name))

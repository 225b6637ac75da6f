"""Which values of a variable or a secret file are secrets, as opposed to `true` or `localhost`."""

import os
import re
from collections.abc import Iterator

# Defaults and placeholders. A value made only of these words is in every project's code and documentation.
_ORDINARY = """
    a abc access admin an anonymous any api app auth auto basic bar bearer change changeit changeme ci
    client com database db debug default demo dev development disabled do dummy empty enabled example fake
    false foo for guest here host in insecure insert is it jwt key local localhost login mariadb me minio
    minioadmin mock mongo mongodb my mypassword mysecret mysql name nil no none not null oauth off on
    optional pass passwd password placeholder please postgres postgresql prod production pw pwd rabbitmq
    redacted redis replace required root sample secret set some staging string test testing tests the this
    todo token true undefined unset use user username value with yes your
""".split()  # noqa: SIM905
ORDINARY_WORDS = frozenset(_ORDINARY)
_TEMPLATE = re.compile(r"\$[{(]|\{\{|#\{|^\$[A-Za-z_]+$|^[{<\[%].*[}>\]%s]$|^[\W_xX]*$|\.\.\.$|\[redacted:")
_SECRET_WORD = (
    r"token|secret|passw(or)?d|passphrase|(?<![a-z])(pass|pwd|pw|pat|pin|auth)|smtppass|salt|cookie"
)
_KEY_WORD = r"(api|secret|access|private|signing|encryption|master|license|account|app)_?key"
_SECRET_NAME = re.compile(
    rf"({_SECRET_WORD}|{_KEY_WORD}|credentials?|key_base)(_?(\d+|prod|dev|test|live|old|new))?$"
)
_SECRET_ADDRESS_NAME = re.compile(r"webhook|(^|_)dsn$")
_PUBLIC_NAME = re.compile(
    r"(^|_)(ids?|arn|sha\d*|hash|commit|version|host(name)?|endpoint|domain|bucket|region|name|email|image|ami"
    r"|path|dir|file|model|project|lineage|etag)$|public|publishable"
)
_PAIR = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)["']?[ \t]*+(?:=>?|:(?!//))[ \t]*+"""
    r"""(?:"(?P<double>(?:[^"\\\n]|\\.)*+)"|'(?P<single>[^'\n]*+)'"""
    r"""|(?P<bare>[^\s"'{\[](?:(?![ \t]\#)[^\n])*+))"""
)
_OTHER_FORMATS = re.compile(
    r"\bpassword[ \t]+([^\s=:]\S*)|^(?:[^:\s]+:){4}(\S+)$|<(?:password|passphrase)>([^<\n]+)<", re.MULTILINE
)  # .netrc, .pgpass and XML
_PUBLIC_BLOCK = re.compile(r"-----BEGIN [A-Z ]*(?:CERTIFICATE|PUBLIC KEY)[A-Z ]*-----[^-]*")
_LONE_TOKEN = re.compile(r"^[ \t]*([\w+/.~-]{16,}=*)[\"']?[ \t]*$", re.MULTILINE)


def is_random(text: str) -> bool:
    """Whether a part of it looks generated, unlike `us-east-1` or `MyServiceName2024`."""
    for run in re.findall(r"[A-Za-z0-9]{6,}", text):
        digit_changes = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", run))
        case_changes = len(re.findall(r"[a-z](?=[A-Z])", run))
        if digit_changes >= 3 or (len(run) >= 16 and (digit_changes + case_changes) * 5 >= len(run)):
            return True
    return False


def is_placeholder(value: str) -> bool:
    if _TEMPLATE.search(value):
        return True
    if value.replace(".", "").isdecimal():
        return len(value) < 8 or "." in value or value in "01234567890"
    return ORDINARY_WORDS.issuperset(re.findall(r"[^\W\d_]+|\d+", value.lower()))


def is_secret_value(name: str, value: str) -> bool:
    """For a secret variable, or an entry of a secret file. A URL's password is found by its shape."""
    name = _snake_case(name)
    if len(value) < 4 or is_placeholder(value):
        return False
    if value.startswith(("/", "./", "../", "~/")) and (not is_random(value) or os.path.lexists(value)):
        return False
    if re.match(r"[\w+:-]+://", value):
        return bool(_SECRET_ADDRESS_NAME.search(name)) and is_random(value)
    if _SECRET_NAME.search(name):
        return True
    if name.endswith("key") and not _PUBLIC_NAME.search(name) and len(value) >= 12:
        return bool(re.search(r"\d", value)) or is_random(value)
    return len(value) >= 12 and " " not in value and not _PUBLIC_NAME.search(name) and is_random(value)


def named_values_in(text: str) -> Iterator[tuple[str, str]]:
    """The secrets in an ordinary configuration file, where only an entry's name can mark one."""
    named = (pair for pair in _pairs(text) if _SECRET_NAME.search(_snake_case(pair[0])))
    return (pair for pair in named if is_secret_value(*pair))


def values_in(text: str, file_name: str) -> Iterator[tuple[str, str]]:
    """The name and value of each secret in a secret file, whether it is dotenv, INI, YAML, JSON or a key."""
    text = _PUBLIC_BLOCK.sub("", text.replace("\r\n", "\n"))
    pairs = _pairs(text)
    pairs += (("password", "".join(groups)) for groups in _OTHER_FORMATS.findall(text))
    secrets = [pair for pair in pairs if is_secret_value(*pair)]
    # A password that is also the user's or the database's name is all over the project.
    public = {value for _, value in set(pairs).difference(secrets)}
    for name, value in secrets:
        if value.isalpha() and value in public:
            continue
        yield name, value
        if "\\" in value:  # as a program prints it once it has parsed the file
            yield name, re.sub(r"""\\(["'\\/$])""", r"\1", value)
    lines = _LONE_TOKEN.findall(text.replace("\\n", "\n"))
    is_one_word = len(text.split()) == 1
    yield from ((file_name, line) for line in lines if is_random(line) or is_one_word)


def _pairs(text: str) -> list[tuple[str, str]]:
    return [
        (pair["name"], (pair["double"] or pair["single"] or pair["bare"] or "").strip())
        for pair in _PAIR.finditer(text)
    ]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).lower()

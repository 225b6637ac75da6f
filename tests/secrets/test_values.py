"""Which names, values and shapes count as secrets. Tokens are assembled, so that scanners pass this file."""

import json
import random
import re
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.base import EtabliError
from etabli.core.secrets.redactor import Redactor
from etabli.core.shell.secrets import is_secret

NOISE = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=200))
TOKEN = "ghp" + "_" + NOISE[:36]


def redactor(*files, **variables):
    return Redactor(variables.items, lambda: files)


def test_names():
    secret = """terraform.tfvars prod.auto.tfvars terraform.tfvars.json serviceAccountKey.json .s3cfg .boto
    shop-firebase-adminsdk-x1.json service_account.json .env-prod .env.local.bak .env~ secrets.prod.yaml
    gcp-credentials.json AuthKey_1.p8 example.com.key www.example.com.pem .npmrc.bak deploy_ed25519 _netrc"""
    public = """.env.example .env.local.example env.sample example.tfvars terraform.tfvars.example id_rsa.pub
    secrets.example.yaml secrets.py credentials.ts tokens.json package.json .env.d.ts keys.json main.tf"""
    assert [name for name in secret.split() if not is_secret(Path(name))] == []
    assert [name for name in public.split() if is_secret(Path(name))] == []


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("origin\thttps://me:{}@example.com/a.git (fetch)", "s3cr3t-Pass"),
        ("url=https://{}@example.com/a.git", NOISE[:24]),
        ("https://{}:x-oauth-basic@example.com", NOISE[:24]),
        ("redis://:{}@localhost:6379", "p@ss4word"),
        ("GET https://example.com/a?page=1&access_token={}&b=2", NOISE[:20]),
        ("extraheader = AUTHORIZATION: basic {}", NOISE[:40] + "=="),
        ('"Server=db;User Id=sa;Password={};"', "Orchard77!"),
        ("İ aws_secret_access_key = {}", NOISE[:39] + "/"),
        ('"a\\n{}"', TOKEN),
        ("KEY_{}", "AKI" + "A" + NOISE[:16].upper()),
        ("{}", "sk-" + "ant-api03-" + NOISE[:80]),
        ("{}", "xox" + "b-1234567890-" + NOISE[:24]),
        ("{}", "sk_" + "live_" + NOISE[:24]),
        ("{}", f"eyJ{NOISE[:20]}.eyJ{NOISE[20:60]}.{NOISE[60:100]}"),
        ("1\t-----BEGIN RSA PRIVATE KEY-----\n2\t{}\n3\t-----END RSA PRIVATE KEY-----", NOISE[:64]),
    ],
)
def test_shapes(text, secret):
    before, after = text.split("{}")
    redacted = redactor().redact(text.format(secret))
    assert (
        secret[:8] not in redacted
        and redacted.startswith(f"{before}[redacted:")
        and redacted.endswith(f"]{after}")
    )


def test_ordinary_text_is_left_alone(tmp_path):
    (tmp_path / ".env").write_text(
        "DEBUG=true\nDB_HOST=localhost\n"
        "DB_PASSWORD=postgres\nPORT=5432\nREGION=us-east-1\n"
        "SECRET_KEY=change-me\n"
        "DB_NAME=bookshop\nDB_PASS=bookshop\nAPI_URL=https://api.example.com/v1\n"
        "MODEL=claude-sonnet-4-5\n"
        "TOKEN_TTL=3600\nKEY_FILE=./certs/dev.key\nAUTH_PROVIDER=keycloak\nPARTITION_KEY=customer_id\n"
    )
    text = (tmp_path / ".env").read_text() + (
        "postgres://user:password@host/db postgres://${USER}:${PW}@db https://{user}:{token}@host "
        "ssh://git@example.com:22/a https://example.com/@me a@b.c http://localhost:3000?email=a@b.c "
        "task-list-with-a-very-long-name-indeed ghp_xxxxxxxxxxxxxxxxxxxxxxxx 4c53f74ee24323a1b2c3 "
        "Authorization: Bearer YOUR_ACCESS_TOKEN_HERE /run/user/1000/ssh false"
    )
    made = redactor(tmp_path / ".env", SSH_AUTH_SOCK="/run/user/1000/ssh", TOKENIZERS_PARALLELISM="false")
    assert made.redact(text) == text


@pytest.mark.parametrize(
    ("name", "content", "secret"),
    [
        (".env", "export DB_PASSWORD='{}' # note", "correct horse"),
        (".env", "A=1\r\nAPI_TOKEN={} # note\r\n", "hunter22"),
        (".env", "STRIPE={}", NOISE[:20]),
        (".env", "DATABASE_URL=postgres://app:{}@db/app", "Tr0ub4dor"),
        ("terraform.tfvars", 'db_password = "{}"', "swordfish"),
        ("secrets.json", '{{"a":{{"clientSecret":"{}","b":1}}}}', "pässw0rt-x"),
        ("secrets.yml", "production:\n  secret_key_base: {}", "abc123def"),
        (".netrc", "machine a login b password {}", "open-sesame"),
        (".pgpass", "db:5432:*:app:{}", "open-sesame"),
        ("master.key", "{}\n", "0f1e2d3c4b5a69788796a5b4c3d2e1f0"),
        ("key.json", '{{"private_key": "-----BEGIN PRIVATE KEY-----\\n{}\\n"}}', NOISE[:64]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_values_of_secret_files(tmp_path, name, content, secret, encoding):
    (tmp_path / name).write_bytes(content.format(secret).encode(encoding))
    redacted = redactor(tmp_path / name).redact(f"got {secret}, as JSON {json.dumps(secret)}")
    assert redacted.count("[redacted:") == 2 and secret not in redacted


def test_a_password_that_is_a_short_word_is_hidden_only_after_its_name():
    redacted = redactor(DB_PASSWORD="tiger").redact("DB_PASSWORD=tiger\nand then we saw a tiger")
    assert redacted.startswith("DB_PASSWORD=[redacted:") and redacted.endswith("a tiger")


@given(st.lists(st.sampled_from([TOKEN, "hunter22", "https://a:b4d@h", "\n", " ", "é", "://", "@", "]"])))
def test_marks_stand_for_exactly_what_they_replace(pieces):
    text, made = "".join(pieces), redactor(A_TOKEN="hunter22")
    redacted = made.redact(text)
    assert made.without_marks(redacted, text.encode) == text and redacted.count("\n") == text.count("\n")
    if redacted != text:
        with pytest.raises(EtabliError, match="hides a secret"):
            made.without_marks({"edits": [redacted]})


def test_what_is_left_of_a_shortened_value_is_hidden():
    made = redactor(A_TOKEN=NOISE[:40], ANTHROPIC_API_KEY="sk-" + "ant-api03-" + NOISE[50:90])
    redacted = made.redact(f"assert '{NOISE[:12]}...{NOISE[27:40]}' == 'x'")
    assert re.fullmatch(r"assert '\[redacted:\S+\]\.\.\.\[redacted:\S+\]' == 'x'", redacted)
    assert made.redact("Set it to sk-ant-api03-...") == "Set it to sk-ant-api03-..."


@pytest.mark.parametrize(
    "text",
    [
        ".env:DB_PASSWORD=plum-Orchard",
        "HEAD~1:api/.env:3:export DB_PASSWORD='plum-Orchard'",
        "diff --git a/.env b/.env\n@@ -0,0 +1 @@\n{+DB_PASSWORD=plum-Orchard+}",
        "diff --git a/.env b/.env\n@@ -1 +1 @@\n[-DB_PASSWORD=plum-Orchard-]{+DB_PASSWORD=pear-Orchard+}",
    ],
)
def test_a_version_of_a_secret_file_that_only_git_has(text):
    assert "Orchard" not in redactor().redact(text) and "DB_PASSWORD=" in redactor().redact(text)

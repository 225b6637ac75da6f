"""What names give away: of tasks, scripts, flags, variables and the verbs of unknown programs."""

import re
from functools import partial

from etabli.core.shell.verdict import Level, Reach


def _either(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# Programs.
SYSTEM_FOLDER = re.compile(r"(/usr(/local)?|/opt/homebrew)?/s?bin|/usr/local/go/bin")
TOOL_PATH = re.compile(
    r"(.*/)?(\.?v?env[\w.-]*/bin|(\.tox|\.?\w*envs)/[^/]+/bin|node_modules/\.bin|vendor/bin)/[^/]+"
    r"|(\./)?bin/(rails|rake|rspec|rubocop|bundle|phpunit|brakeman|console)"
    r"|(.*/)?(gradlew|mvnw|mill|manage\.py|setup\.py|artisan)"
)
PACKAGES = {"@biomejs/biome": "biome", "@playwright/test": "playwright", "@angular/cli": "ng"}  # for npx
FILE_NAME = re.compile(  # rather than a branch's
    r"\.(?!x$)[A-Za-z]\w*$|/$|\*|^\.|^:/|^([A-Z]\w+file|LICENSE|README|CHANGELOG)$"
    r"|^(src|lib|pkg|cmd|internal|tests|packages|vendor|apps?|bin|scripts|include|crates|public|static)(/|$)"
)
REVISION_VARIABLE = re.compile(  # rather than one that holds file names
    r"(?i)branch|ref|rev|sha|commit|tag|base|head|version|git (log|describe)"
)

# The words given to a program that is not in the tables.
HARMLESS_VERBS = {  # after these come names
    *("list", "ls", "get", "describe", "view", "show", "status", "search", "help"),
    *("checkout", "create", "new", "generate", "revision", "comment", "set"),
}
LOOKING_VERB = re.compile(  # given to a service, these change nothing
    r"(list|ls|get|describe|view|show|status|search|logs?|ps|info|inspect|whoami|history|capture-pane)(-.*)?"
)
NAMING_OPTIONS = "--name --message --title"
_DESTRUCTIVE_VERB = _either("""
    delete del rm rmi rmr rmdir remove destroy drop purge prune wipe erase terminate truncate reset nuke
    unpublish deregister unregister uninstall flush flushall expunge obliterate shred teardown deletion revoke
    deprovision decommission rollback clobber clear trash discard abandon downgrade
""")
_DESTRUCTIVE_WORD = re.compile(
    rf"(?:^|[-_:.]){_DESTRUCTIVE_VERB}(?:$|[-_:A-Z])"  # delete-table, db:drop, --purge, dropAll
    r"|^(?:Remove|Clear)-[A-Z]"  # PowerShell
    r"|^(?:delete|destroy|purge|clear|wipe|erase|prune)[a-z]{4,}$"  # clearsessions
    r"|^(?!un|no)[a-z]{2,6}(?:delete|destroy|remove|purge|erase|wipe)$"  # ldapdelete
    r"|(?:^|\w:|^--)gc$|(?:^|\w:)(?:down|clean|cleanup|empty)$"  # as part of a name, these say nothing
)
# `reset_db.py` says what it does, and `test_reset.py` only what it is about.
_DESTRUCTIVE_FILE = re.compile(rf"(?:db[-_])?{_DESTRUCTIVE_VERB}[-_.]")


def is_destructive_word(word: str) -> bool:
    if re.search(r"\.(sh|bash|py|m?[jt]s|rb|pl|php|sql)$", word):
        return bool(_DESTRUCTIVE_FILE.match(word))
    return not word.startswith("--no-") and bool(_DESTRUCTIVE_WORD.search(word))


# Flags with which a test runner or a linter changes files, reaches elsewhere or never ends.
NOT_ONLY_CHECKING = """
    --fix --fix=* --fix-errors --fix-type -fix -fix-* --autofix --auto-fix --autocorrect* --auto-correct*
    --write --apply* --unsafe-fixes --in-place --inplace --overwrite
    --update --update-* --updateSnapshot -update* --snapshot-update --test-update* --inline-snapshot
    --force-regen --regen* --bless --accept* --record-mode --*-record
    --generate-* --migrate-* --upgrade* --*=*:/* *://*
    --watch --watchAll=true --ui --open --pdb
    --install* --publish --deploy --upload --delete* --clean --clearCache
"""
ONLINE_FLAGS = "--install* --publish --deploy --upload --*-record --record --pastebin --ui --open *://*"
CHANGING_WORD = re.compile(_either("-u fix format update write deploy publish release clean install"))

# Tasks and scripts.
_CHECKS = _either("""
    tests? specs? lints? linter checks? typecheck typechecks? types? typing tsc mypy pyright eslint stylelint
    pytest unittests? jest vitest rspec rubocop flake8 pylint clippy vet verify validate coverage cov e2e unit
    analy[sz]e phpstan phpunit detekt ci shellcheck checkstyle
""")
_CHANGES = _either("""
    fix autofix write update updates? snapshots? watch ui open dev serve server start install setup init gen
    generate seed migrate bump sync upload push prod production staging live apply record up down docker debug
    accept bless regen codegen build prepare baseline
""")
_DESTROYS = _either("""
    clean distclean clobber mrproper purge prune reset drop destroy delete remove rm nuke wipe teardown
    uninstall publish release deploy rollback truncate unpublish flush erase retire yank
""")
_SERVES = _either("dev serve server start preview storybook")
_LEAVES = _either("install setup bootstrap migrate seed db up down upload push pull deploy publish release")
_BUILDS = _either("build compile assemble test tests lint check")
CHECK_SCRIPT = re.compile(
    r"(run[-_]?)?(all[-_]|unit[-_]|integration[-_])?(tests?|lint|checks?|typecheck)([-_](all|unit))?|doctest"
)
TEST_FILE = re.compile(
    r"(^|/)(tests?|spec)/(.*/)?(test_\w+\.py|\w+_(test|spec)\.(py|rb)|[\w-]+\.test\.m?[jt]s)$"
    r"|(^|/)tests?/run([-_]?all)?(\.\w+)?$"
)
TOOLS_NAMED_LIKE_TASKS = {"tsc", "eslint", "stylelint", "jest", "vitest"}
RISKY_TASK_SETTING = re.compile(
    r"(?i)^[^=]*(shell|fix|update|write|cmd|command|^cc|^cxx|^make|^python|^go=|^npm|^rm)"
    r"|[;&|`$<>]|--(fix|write|up)|=prod"
)


def _has_word(name: str, kind: str) -> bool:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return any(re.fullmatch(kind, word) for word in words)


def task_reach(name: str) -> Reach:
    """`db:migrate` needs the real project and `dev` starts a server, while `build:dev` is local work."""
    builds = _has_word(name, _BUILDS)
    if _has_word(name, "docker") or (_has_word(name, _LEAVES) and not builds):
        return "project"
    if task_level(name) == "destructive" and "clean" not in name.lower():
        return "project"
    return "unconfined" if _has_word(name, _SERVES) and not builds else "local"


def task_level(name: str) -> Level:
    """`test:unit` and `spotlessCheck` check; `lint:fix` and `build` ask; `db:drop` destroys."""
    has = partial(_has_word, name)
    if re.fullmatch(r"(.*:)?(test|lint)(Debug|Release)\w*", name):  # Android's build variants
        return "check"
    if name.endswith(("db:schema:load", "db:structure:load", "db:seed:replant", "db:migrate:redo")):
        return "destructive"
    if has(_DESTROYS):
        return "ask" if has("check|dry|notes|assemble|build|bundle") else "destructive"
    if has(_CHANGES) or (has("format|fmt|prettier") and not has("check")):
        return "ask"
    return "check" if has(_CHECKS) else "ask"


# Variables.
_RISKY_VARIABLE = re.compile(
    r"(LD|DYLD|GIT|BASH|SSH|SUDO|XDG|PIP|UV|NPM|npm|YARN|PERL5?|MAKE|LESS|DOCKER|KUBE|AWS|GCONV|GLIBC)(_.*)?"
    r"|IFS|ENV|HOME|PWD|OLDPWD|SHELL|PS\d|ZDOTDIR|GLOBIGNORE|CC|CXX|RUSTC.*|PYTHON(HOME|STARTUP|INSPECT)"
    r"|GOPROXY|GOTOOLCHAIN|GZIP|BZIP2?|UNZIP|ZIPINFO|TAPE|POSIXLY_CORRECT|PERL5\w+|ACKRC|LESS.*|(cd|f)?path"
    r"|\w*(PATH|PAGER|EDITOR|VISUAL|BROWSER|OPTS?|OPTIONS|FLAGS|CMD|COMMAND)"
    r"|\w*(RUNNER|WRAPPER|LINKER|CONFIG|PROXY)"
    r"|\w*(UPDATE|FIX(?!TURE)|BLESS|OVERWRITE|REGEN|ACCEPT|RECORD|SNAPSHOT|GOLDEN)\w*"
)
_HARMLESS_ASSIGNMENT = re.compile(
    r"\w*PAGER=(cat)?|GIT_(TERMINAL_PROMPT|OPTIONAL_LOCKS)=0|IFS=\s*|UV_(OFFLINE|NO_SYNC|FROZEN)=\w+"
    r"|NODE_OPTIONS=(--(max[-_]old[-_]space[-_]size=\d+|experimental-vm-modules|no-warnings) ?)+"
    r"|RUST(DOC)?FLAGS=(-[DAW] ?\w+ ?)+|GOFLAGS=-(count=\d+|mod=vendor)"
    r"|(PYTHON|NODE_)PATH=((?![/~]|[^:]*\.\.)[^:]*(:|$))+"
)
_LIVE_TARGET = re.compile(r"(?i)\w*(ENV|STAGE)=prod|.*://(?!([^/]*@)?(localhost|127\.0\.0\.1)|/)")


def is_risky_assignment(assignment: str) -> bool:
    if _HARMLESS_ASSIGNMENT.fullmatch(assignment):
        return False
    return bool(_RISKY_VARIABLE.fullmatch(assignment.partition("=")[0])) or names_live_target(assignment)


def names_live_target(assignment: str) -> bool:
    """As `STAGE=prod` and `API_URL=https://example.com` do."""
    return assignment.partition("=")[0].isupper() and bool(_LIVE_TARGET.match(assignment))


# Redirections.
DISK = re.compile(r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|md|loop|mapper/)")
PRINTS_NOTHING = {"", ":", "true", "cat /dev/null", "echo -n", "echo -n ", "echo ", "echo", "printf "}

# find.
FIND_RUNS = {"-exec", "-execdir", "-ok", "-okdir"}
FIND_WRITES = {"-fprint", "-fprint0", "-fprintf", "-fls"}
FIND_TEST = re.compile(
    "-"
    + _either("""
        i?l?name i?path i?wholename i?regex regextype x?type size perm user group uid gid links inum samefile
        [acmB](time|min) [acmB]?newer newer[aBcm][aBcmt] used (max|min)depth fstype context flags
    """)
)
FIND_SWITCH = re.compile(
    r"[()!,]|-"
    + _either("""
        print0? ls a and o or not true false empty prune quit depth d xdev mount follow daystart noleaf nouser
        nogroup readable writable executable (no)?warn (no)?ignore_readdir_race
    """)
)

# Other languages.
DESTRUCTIVE_QUERY = re.compile(
    r"\b(drop\s+\w+|truncate\s+[\w\"`]|delete\s+from|update\s+\S+\s+(\w+\s+)?set|detach\s+delete)"
    r"|\bflush(all|db)|^([hx]?del|[slz]rem|[lx]trim|unlink|shutdown|delete|destroy)(\s|$)"
    r"|\.(drop\w*|delete(One|Many)|remove|updateMany)\(",
    re.IGNORECASE,
)
READING_QUERY = re.compile(
    r"(?is)\s*+(?!.*\b(\w*file|load_extension|edit|fsdir|insert|update|delete|replace\s+into)\b)"
    r"((select|with|explain)\b.*|pragma\s+(\w+_(info|list|check)(\(.*\))?|user_version)\s*"
    r"|\.(tables|schema|indexes|indices|databases|dump|headers?|mode)\b[^\n]*\s*)"
)
DESTROYS_MORE_THAN_FILES = re.compile(r"\b(git|DROP|DELETE|TRUNCATE|\w+_all|deleteMany)\b|\.delete\(\)")
DESTRUCTIVE_CODE = re.compile(
    r"\b(rmtree|os\.remove|os\.rmdir|removedirs|unlink(Sync)?|rmSync|rmdirSync|rm_rf?|File\.delete|drop_all"
    r"|(delete|destroy)_all|deleteMany)\b|\.(delete|rmdir)\(\)|\bfs\.(promises\.)?rm\("
    r"|\brm\W{1,4}-\w*[rf]|\bgit\W{1,4}(reset\W{1,4}--hard|clean\b|push\W{1,4}(-f|--force))"
    r"|\b(DROP TABLE|DELETE FROM|TRUNCATE TABLE)\b"
)

"""git, the other version control systems, and the forges."""

from etabli.core.shell.tables.rule import ask, check, destructive, fact, options, outside, read, service, work

_LOG_VALUES = """-n -S -G -L -U --grep --author --committer --since --until --after --before --format --pretty
    --date --max-count --skip --diff-filter --sort --word-diff-regex --exclude --glob --line-prefix"""
_SELECTING = """-[0-9n]* --all --branches --since --until --after --before --author --grep --max-count --skip
    --reverse --first-parent --merges --no-merges --diff-filter --follow -S -G"""
_ONLY_HASHES = "--format=%[Hh] --pretty=%[Hh] --pretty=format:%[Hh]"
_CONFIGURING = "-e --edit --unset* --add --replace-all --remove-section --rename-section edit"
_ONLY_NAMES = "--format=%(refname) --format=%(refname:short)"
_LISTING = "--contains --no-contains --merged --no-merged --points-at --sort --format"
_NOT_LISTING = (
    "-m -M -c -C -u -f -t --move --copy --set-upstream* --unset-upstream --edit-description --force"
)

# fmt: off
RULES = [
    options("git", reach="project", folder="-C", values="-c --git-dir --work-tree --namespace --config-env",
            harmless="""-P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects -c=color.*
            -c=core.quote[pP]ath=* -c=core.pager=cat -c=core.pager= -c=pager.*=false -c=log.date=*
            -c=diff.renames=* -c=diff.algorithm=* -c=diff.noprefix=* -c=status.*"""),

    # Reading.
    options("git log|show|rev-parse|rev-list|shortlog|reflog|merge-base|cat-file|ls-tree|show-ref|"
            "for-each-ref|symbolic-ref|name-rev|cherry|range-diff", history=True),
    options("git grep", walks="*"),
    options("git show|diff|cat-file", operands="objects"),
    work("git log|show|diff|whatchanged|diff-tree|diff-index|diff-files|range-diff|shortlog|rev-list|blame,"
        "git stash list|show, git reflog show, git reflog",
        "writes a file or runs another program", when="--output --ext-diff", outputs="--output"),
    read("git diff|diff-tree|diff-index|diff-files", when="--name-only", prints="names", values=_LOG_VALUES),
    read("git log", when=_ONLY_HASHES, prints="names", values=_LOG_VALUES,
         harmless=f"{_SELECTING} {_ONLY_HASHES}"),
    read("git log", when="--format=%[ac]t", prints="names", values=_LOG_VALUES,
         harmless=f"{_SELECTING} --format=%[ac]t"),
    read("git log", when="--oneline", prints="labelled", values=_LOG_VALUES,
         harmless=f"{_SELECTING} --oneline"),
    read("git rev-list", prints="names", values=_LOG_VALUES, harmless=f"{_SELECTING} --count --max-parents"),
    read("git log|show|diff|whatchanged|diff-tree|diff-index|diff-files|range-diff|shortlog|rev-list|blame|"
         "annotate|cherry|show-branch|cat-file|patch-id, git stash list|show, git reflog show|list|exists",
         values=_LOG_VALUES, searches="--no-index"),
    read("git rev-parse", when="--show-toplevel", operands="text", prints="root"),
    fact("git rev-parse", when="--git-path --sq-quote"),
    read("git rev-parse", operands="names", prints="names",  # it echoes the options that it does not know
         harmless="-q --quiet --verify --short --abbrev-ref --symbolic* --git-dir --git-common-dir"),
    fact("git ls-files|ls-tree", when="--format"),
    read("git ls-files|ls-tree|merge-base|describe", operands="names", prints="names",
         values="-x --exclude --match"),
    fact("git for-each-ref", when=_ONLY_NAMES, prints="names", values=_LISTING),
    read("git interpret-trailers", unless="--in-place --trailer"),
    read("git status", when="-s --short --porcelain", operands="names", prints="names"),
    read("git status|check-ignore|check-attr|check-mailmap|check-ref-format|show-ref|for-each-ref|name-rev|"
         "count-objects|verify-commit|verify-tag|verify-pack|var|version|show-index|stripspace|merge-tree",
         operands="names", values="--format --sort", unless="--write-tree"),
    fact("git help", unless="-w --web"),
    read("git fsck", unless="--lost-found"),
    read("git hash-object", unless="-w"),
    work("git grep", "runs another program", when="-O --open-files-in-pager"),
    options("git grep", operands="pattern", values="-e -A -B -C -m", inputs="-f"),
    read("git grep", when="-l --name-only --files-with-matches", prints="names"),
    read("git grep", searches="--no-index --untracked --no-exclude-standard"),
    read("git symbolic-ref", at_most=1, unless="-d --delete", prints="names"),
    read("git reflog", values=_LOG_VALUES, unless="write"),
    fact("git remote|worktree|submodule|notes, git remote show", at_most=0),
    fact("git remote get-url, git worktree list, git submodule status|summary, git notes list|show,"
         "git bisect log, git sparse-checkout list, git lfs ls-files|status|version|env,"
         "git rerere status|diff|remaining, git commit-graph|multi-pack-index verify"),
    fact("git lfs track, git replace", at_most=0, unless="-[!l]*"),
    fact("git archive", when="-l --list", at_most=0, unless="--remote --exec -o --output"),
    fact("git remote show", when="-n"),
    read("git bundle verify|list-heads"),
    read("git apply", when="--check --stat --numstat --summary", unless="--apply"),
    read("git format-patch", when="--stdout", unless="-o --output*"),
    read("git add|rm|mv|commit|prune, git worktree prune", when="--dry-run", operands="names",
         unless="-i -p -e --interactive"),
    read("git add|rm|mv|prune, git worktree prune", when="-n", operands="names", unless="-i -p -e"),
    options("git config", inputs="-f --file", values="--type --default"),
    outside("git config, git config get|list", "may print credentials",
        when="*credential* *token* *password* *extra[hH]eader* http.*"),
    outside("git config, git config list", "lists settings from outside the project",
        when="--global --system", also="-l --list"),
    fact("git config", when="-l --list --get --get-all --get-regexp --get-urlmatch", unless=_CONFIGURING),
    fact("git config", at_most=1, unless=_CONFIGURING),
    fact("git config get|list"),
    ask("git config", "changes git's settings, some of which run programs"),

    # Branches and tags.
    options("git branch|tag", values=_LISTING),
    destructive("git branch", "deletes branches", when="-d -D --delete", loses="branch"),
    destructive("git branch", "overwrites a branch", when="-f -M -C --force"),
    fact("git branch", when="--show-current", prints="names"),
    fact("git branch", when=_ONLY_NAMES, at_most=0, unless=_NOT_LISTING, prints="names"),
    fact("git branch", when="-l --list --contains --merged --no-merged --points-at", unless=_NOT_LISTING),
    fact("git branch", at_most=0, unless=_NOT_LISTING),
    destructive("git tag", "deletes or moves a tag", when="-d -f --delete --force"),
    fact("git tag", at_most=0, prints="names", harmless="-l --list --sort --contains --merged --points-at"),
    fact("git tag", when="-l --list -n -v --verify --contains --points-at --merged", unless="-a -s -m -F -u"),
    ask("git branch|tag", "creates or renames a reference"),

    # Discarding work.
    options("git checkout|switch|merge|rebase|pull|cherry-pick|revert|stash|am|bisect", brings_commits=True),
    ask("gh pr checkout, glab mr checkout", "fetches a branch and switches to it", brings_commits=True),
    options("git clean", values="-e --exclude"),
    read("git clean", "only lists what it would delete", when="-n --dry-run", operands="names"),
    destructive("git clean", "deletes untracked files", loses="clean"),
    destructive("git reset", "discards uncommitted changes", when="--hard --merge", loses="reset"),
    destructive("git reset", "takes commits off the branch, with their changes", when="--keep",
                loses="reset"),
    destructive("git merge|rebase|cherry-pick|revert|am", "discards the conflicts resolved so far",
                when="--abort --skip", loses="reset"),
    ask("git reset", "changes the index, or where the branch points"),
    options("git checkout|switch", values="-b -B -c -C --orphan --create --force-create"),
    destructive("git checkout", "discards uncommitted changes", loses="checkout",
                when="-f --force -p --patch --ours --theirs --pathspec-from-file"),
    destructive("git switch", "discards uncommitted changes", when="-f --force --discard-changes",
                loses="switch"),
    destructive("git checkout|switch", "overwrites a branch", when="-B -C --force-create"),
    ask("git checkout", "changes the files in the work tree", analysis="checkout"),
    ask("git switch", "changes the files in the work tree"),
    options("git restore", values="-s --source"),
    destructive("git restore", "discards uncommitted changes", when="-W --worktree", loses="restore"),
    ask("git restore", "unstages changes", when="-S --staged"),
    destructive("git restore", "discards uncommitted changes", loses="restore"),
    ask("git rm", "stops tracking files", when="--cached"),
    destructive("git rm", "deletes files", loses="git-rm"),
    destructive("git stash drop", "discards stashed changes", loses="stash"),
    destructive("git stash clear", "discards every stash", loses="stashes"),
    destructive("git checkout-index", "overwrites files", when="-f --force", loses="unknown"),
    destructive("git read-tree", "overwrites files", when="--reset", also="-u", loses="unknown"),
    destructive("git worktree remove, git submodule deinit", "deletes a work tree", loses="unknown"),
    destructive("git submodule update", "discards changes in submodules", when="-f --force", loses="unknown"),
    ask("git submodule foreach", "runs a command in each submodule", analysis="line", remote=True,
        harmless="*"),
    ask("git bisect run", "runs a command at many commits", analysis="command"),

    # Rewriting history.
    destructive("git filter-branch|filter-repo, git-filter-repo|bfg, git lfs migrate import|export",
                "rewrites history"),
    destructive("git reflog expire|delete|drop, git prune, git lfs prune",
                "discards what recovery depends on"),
    destructive("git gc", "discards unreachable commits", when="--prune*"),
    destructive("git update-ref|symbolic-ref|replace", "deletes a reference", when="-d --delete"),
    destructive("git update-ref", "overwrites or deletes references"),
    destructive("git remote remove|rm, git notes remove|prune", "deletes references"),
    destructive("git sparse-checkout clean", "deletes files", unless="-n --dry-run", loses="unknown"),
    ask("git rebase", "rewrites the commits of a branch", weight=2),
    ask("git commit", "replaces the last commit", when="--amend", operands="text", weight=2),
    ask("git commit", "makes a commit", operands="text", inputs="-F --file", weight=2),
    work("git mv", "moves files"),
    work("git apply", "changes files", unless="--index --cached -3 --3way -N --intent-to-add"),
    work("git format-patch|archive", "writes files", unless="--remote"),
    ask("git add|stage|update-index", "changes the index", weight=0),
    ask("git merge|cherry-pick|revert|am", "makes commits and changes the files in the work tree", weight=2),
    ask("git apply|bisect|stash|worktree|submodule|sparse-checkout",
        "changes the files in the work tree"),
    ask("git init|gc|repack|maintenance|remote|notes|lfs", "changes the repository"),

    # Other machines.
    options("git push", values="-o --push-option --repo --receive-pack --exec"),
    outside("git push", "contacts the remote", when="-n --dry-run", unless="--no-dry-run"),
    destructive("git push", "overwrites history on the remote", loses="push",
                when="-f --force --force-with-lease --mirror +*"),
    destructive("git push", "deletes from the remote", when="-d --delete --prune :?*", loses="push"),
    ask("git push", "publishes commits", weight=3),
    destructive("git fetch|pull", "overwrites a local branch", when="+*:*", unless="*:refs/remotes/*"),
    outside("git ls-remote, git remote show", "contacts a remote"),
    ask("git fetch, git remote update|prune", "contacts a remote", reach="repository"),
    ask("git pull|clone", "contacts a remote", weight=2),

    service("gh|glab|hub|tea", "acts on a forge with your account", reach="outside",
            inputs="--body-file --input",
            values="-R --repo -t --title -b --body -S --search -l --label -q --jq -n --notes"),
    ask("gh pr create, glab mr create", "opens a pull request", weight=3),
    service("gh|glab repo clone|create|fork, gh|glab release upload|download, gh run download",
            "moves files between the project and a forge"),
    outside("gh pr|issue edit", "changes what others see on a forge", inputs="--body-file"),
    outside("gh search", "searches a forge with your account"),
    destructive("gh api, glab api", "deletes through the API", values="-X --method",
                when="-X=DELETE -X=delete --method=DELETE --method=delete"),
    destructive("gh pr merge, glab mr merge", "merges into a shared branch"),
    destructive("gh|glab release create, gh|glab repo archive|transfer", "changes what everyone sees"),
    destructive("gh repo sync", "overwrites a branch", when="--force"),
    ask("gh repo sync", "updates a branch from a forge"),
    destructive("gh repo edit", "changes who can see the repository", when="--visibility"),
    outside("gh auth token", "prints a credential"),

    read("hg|sl status|st|log|diff|annotate|id|summary|branches|root, svn status|st|diff|info,"
         "jj status|st|log|diff|show", unless="--config* --diff-cmd --tool *://*"),
    destructive("hg|sl revert|strip|rollback, svn revert, jj abandon|restore, p4 revert|obliterate",
                "discards changes", loses="unknown"),
    destructive("hg|sl update|up", "discards changes", when="-C --clean", loses="unknown"),
    service("hg|sl|svn|jj|p4|fossil|bzr|cvs|dvc", "changes a repository"),
    check("gitlint|commitlint"),
]

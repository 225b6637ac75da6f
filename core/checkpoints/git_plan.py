"""Works out the state that a git work tree should go back to, keeping all that happened in it since."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from etabli.core.base import EtabliError, clip, count, few
from etabli.core.changes import hunks
from etabli.core.checkpoints.git_state import BRANCHES, SYMBOLIC, TAGS, GitState, WorkTree, differing
from etabli.core.checkpoints.journal import GitChange
from etabli.core.checkpoints.wording import by_reason

MOST_PUSHES = 1_000
MOST_SUBJECTS = 3
_SUBMODULE = "160000"
_WORK_TREE = "HEAD and the index"
_CONFIG = "its config"


@dataclass
class GitStep:
    tree: WorkTree
    now: GitState
    target: GitState
    lines: list[str] = field(default_factory=list)  # none, if there is nothing to do
    notes: list[str] = field(default_factory=list)
    held_files: set[str] = field(default_factory=set)  # git checked them out, and HEAD stays where it is
    whole: bool = True  # HEAD and the index go back as planned


def plan_git(tree: WorkTree, changes: list[GitChange], undoing: bool, label: str, pushed: bool) -> GitStep:
    """`changes` are in the order in which they are to be replayed. `label` opens each line.

    `pushed` is whether their turn, or a later one, ran `git push`. git keeps no record of pushed tags.
    """
    planner = _GitPlanner(tree, pushed)
    for change in changes:
        planner.replay(change, undoing)
    step = planner.finish()
    step.lines = [label + line for line in step.lines]
    step.notes = [label + note for note in step.notes]
    return step


class _GitPlanner:
    def __init__(self, tree: WorkTree, pushed: bool) -> None:
        self._tree = tree
        self._pushed = pushed
        now = tree.read()
        self._step = GitStep(tree, now, now)
        self._elsewhere = tree.checked_out_elsewhere()
        self._left: dict[str, str] = {}  # by ref, why it stays
        self._left_staged: set[str] = set()
        self._wanted = now

    def replay(self, change: GitChange, undoing: bool) -> None:
        before, after = (GitState.load(self._tree.store, name) for name in (change.before, change.after))
        old, new = (after, before) if undoing else (before, after)
        self._wanted = new
        state = self._step.target
        target = replace(state, refs=dict(state.refs), stash=_merged_stash(state.stash, old.stash, new.stash))
        moved = differing(old.local_refs, new.local_refs)
        for name in moved:
            value = state.refs.get(name)
            if not name.startswith("refs/"):
                _set_ref(target, name, new)
            elif value == new.refs.get(name):
                continue
            elif name in self._elsewhere:
                self._left[name] = f"it is checked out in {self._elsewhere[name]}"
            elif value != old.refs.get(name):
                self._left.setdefault(name, "it has moved since, and later commits are never dropped")
            elif value and name.startswith(TAGS) and self._pushed:
                self._left[name] = "it may have been pushed"
            elif value and name.startswith((BRANCHES, TAGS)) and self._drops_pushed(name, new, before, after):
                self._left[name] = "its commits were pushed"
            else:
                _set_ref(target, name, new)
        if obstacle := self._obstacle(state, target, old, new):
            for name in moved:
                if name == state.branch and target.commit != state.commit:
                    self._left.setdefault(name, "it is checked out")
                if name == state.branch or not name.startswith("refs/"):
                    _set_ref(target, name, state)
            if (old.position, old.index, old.files) != (new.position, new.index, new.files):
                self._left.setdefault(_WORK_TREE, obstacle)
                self._step.held_files.update(change.files)
        else:
            target.index = self._merged_index(state.index, old.index, new.index)
            target.index_time = min(filter(None, (state.index_time, new.index_time)), default=0)
            target.files = new.files if old.files != new.files else state.files
        target.config = self._merged_config(state.config, old.config, new.config)
        self._step.target = target

    def _obstacle(self, state: GitState, target: GitState, old: GitState, new: GitState) -> str:
        """Why HEAD, the index and the operation in progress cannot go back. They only go together."""
        if state.position not in (old.position, new.position):
            return f"HEAD has moved on to {state.place}"
        if state.progress not in (old.progress, new.progress):
            return f"a {state.operation or old.operation or new.operation} has begun, gone on or ended since"
        if new.branch in self._elsewhere and new.branch != state.branch:
            return f"{_ref_label(new.branch)} is checked out in {self._elsewhere[new.branch]}"
        return "" if target.position == new.position else f"{_ref_label(new.branch)} cannot go back"

    def _drops_pushed(self, name: str, new: GitState, before: GitState, after: GitState) -> bool:
        """Whether the ref would lose commits that went to a remote. Those that came from one may go."""
        now = self._step.now
        published = {
            ref for state in (now, after) for ref in differing(before.remote_refs, state.remote_refs)
        }
        if not published:
            return False
        branches = [tip for ref, tip in new.refs.items() if ref.startswith(BRANCHES)]
        staying = [*([new.refs[name]] if name in new.refs else branches), *before.remote_refs.values()]

        def dropped(beyond: Iterable[str]) -> set[str]:
            tips = (tip for tip in (*staying, *beyond) if not tip.startswith(SYMBOLIC))
            feed = "".join([f"{self._step.target.refs[name]}\n", *(f"^{tip}\n" for tip in tips)])
            return set(self._tree.git("rev-list", "--ignore-missing", "--stdin", feed=feed).split())

        if dropped(after.remote_refs.values()) - dropped(now.remote_refs.values()):
            return True  # made here, and on a remote since
        logged = [ref for ref in published if ref in now.refs]
        entries = self._tree.reflog(*logged, most=MOST_PUSHES) if logged else []
        pushes = [entry.split()[0] for entry in entries if entry.endswith(" update by push")]
        return dropped([]) != dropped(pushes)

    def _merged_index(self, now: str, old: str, new: str) -> str:
        if old == new or now == new:
            return now
        if now == old:
            return new
        current, expected, wanted = map(self._tree.staged, (now, old, new))
        if current == expected:
            return new
        feed: list[str] = []
        for path in differing(expected, wanted):
            if current.get(path) == expected.get(path):
                entries = [line.partition(" ")[2] for line in wanted.get(path, "").splitlines()]
                digits = len((current.get(path) or wanted[path]).split()[2])
                feed += (f"{entry}\t{path}\0" for entry in [f"0 {'0' * digits} 0", *entries])
            elif current.get(path) != wanted.get(path):
                self._left_staged.add(path)
        if not feed:
            return now
        with self._tree.index_file(now) as index:
            update = ("-c", "core.splitIndex=false", "update-index", "-z", "--index-info")
            self._tree.git(*update, feed="".join(feed), index=index)
            return self._tree.store.put(index.read_bytes())

    def _merged_config(self, now: str, old: str, new: str) -> str:
        if old == new or "" in (now, old, new):
            return now
        store = self._tree.store
        merged = hunks.merge(*map(store.get, (old, now, new)))
        if merged is None:
            self._left[_CONFIG] = "it has changed since, in the same place"
            return now
        return store.put(merged)

    def finish(self) -> GitStep:
        step = self._step
        now, target = step.now, step.target
        left = {
            name: reason
            for name, reason in self._left.items()
            if target.refs.get(name) != self._wanted.refs.get(name)
            or (
                name == _WORK_TREE
                and (target.position, target.progress) != (self._wanted.position, self._wanted.progress)
            )
        }
        step.whole = _WORK_TREE not in left
        if step.whole:
            step.held_files.clear()
        if left and target.config != now.config:
            target.config = now.config
            left[_CONFIG] = "it may describe what stays"
        elif _CONFIG in self._left:
            left[_CONFIG] = self._left[_CONFIG]
        staged = [
            self._tree.staged(state.index) if now.index != target.index else {} for state in (now, target)
        ]
        self._require_objects(staged[0], staged[1])
        step.notes = by_reason("git: left alone", {_ref_label(name): why for name, why in left.items()})
        if self._left_staged:
            step.notes.append(
                f"git: what was staged since stays in the index: {few(sorted(self._left_staged))}."
            )
        step.lines = [*self._describe(differing(*staged))]
        return step

    def _require_objects(self, staged: dict[str, str], to_stage: dict[str, str]) -> None:
        now, target = self._step.now, self._step.target
        needed = {target.refs.get(name, "") for name in differing(now.refs, target.refs)}
        needed.update(entry.split()[0] for entry in target.stash if entry not in now.stash)
        for path in differing(staged, to_stage):
            entries = (line.split() for line in to_stage.get(path, "").splitlines())
            needed.update(blob for _, mode, blob, _ in entries if mode != _SUBMODULE)
        names = [name for name in needed if name and not name.startswith(SYMBOLIC)]
        if names and len(self._tree.resolve(names)) < len(names):
            raise EtabliError("git has pruned objects that it needs")

    def _describe(self, staged: list[str]) -> Iterator[str]:
        now, target = self._step.now, self._step.target
        if now.refs["HEAD"] != target.refs["HEAD"]:
            yield f"HEAD: from {now.place} to {target.place}"
        for name in differing(now.refs, target.refs):
            if name.startswith("refs/"):
                yield f"{_ref_label(name)}: {self._describe_ref(name)}"
        if now.progress != target.progress:
            verb = "resume" if target.operation else "end"
            yield f"{verb} the {target.operation or now.operation} in progress"
        for verb, one, other in (("restore", target, now), ("drop", now, target)):
            for entry in one.stash:
                if entry not in other.stash:
                    yield f"stash: {verb} “{clip(entry.partition(' ')[2], 60)}”"
        if staged:
            yield f"index: restore {few(staged, 3)}"
        settings = ["config"] if now.config != target.config else []
        if now.progress == target.progress:  # or they go with the operation
            settings += differing(now.files, target.files)
        if settings:
            yield f"restore its {few(settings)}"

    def _describe_ref(self, name: str) -> str:
        old, new = self._step.now.refs.get(name), self._step.target.refs.get(name)
        if old is None:
            return f"create at {(new or '')[:7]}"
        action = f"from {old[:7]} to {new[:7]}" if new else f"delete, now at {old[:7]}"
        if not name.startswith(BRANCHES) or old.startswith(SYMBOLIC):
            return action
        tips = [tip for ref, tip in self._step.target.refs.items() if ref.startswith(BRANCHES)]
        feed = "".join(
            [f"{old}\n", *(f"^{tip}\n" for tip in ([new] if new else tips) if not tip.startswith(SYMBOLIC))]
        )
        subjects = self._tree.git("log", "--format=%s", "--stdin", feed=feed).split("\n")[:-1]
        quoted = few([f"“{clip(subject, 40)}”" for subject in subjects], MOST_SUBJECTS)
        return f"{action}, taking off {count(len(subjects), 'commit')}: {quoted}" if subjects else action


def _set_ref(state: GitState, name: str, model: GitState) -> None:
    state.refs.pop(name, None)
    if name in model.refs:
        state.refs[name] = model.refs[name]


def _merged_stash(now: list[str], old: list[str], new: list[str]) -> list[str]:
    if old == new:
        return now
    added_since = [entry for entry in now if entry not in old and entry not in new]
    return added_since + [entry for entry in new if entry in now or entry not in old]


def _ref_label(name: str) -> str:
    return name.replace(BRANCHES, "branch ", 1).replace(TAGS, "tag ", 1)

"""Which deleted file became which new one."""

from collections import defaultdict
from collections.abc import Sequence

lazy from rapidfuzz.distance import Indel

from etabli.core.review.source import ReviewChange

ALIKE = 0.5  # of their lines, as in git
MOST_PAIRS = 10_000  # past that, only files of the same name are compared


def find_renames(changes: Sequence[ReviewChange]) -> dict[ReviewChange, ReviewChange]:
    """Each new file that is a renamed one, with the deletion of the old."""
    plain = [change for change in changes if not (change.hold or change.whole)]
    deleted = [change for change in plain if change.after is None]
    created = [change for change in plain if change.before is None]
    by_content, by_name = defaultdict(list), defaultdict(list)
    for old in deleted:
        by_content[old.before].append(old)
        by_name[old.path.name].append(old)
    renames: dict[ReviewChange, ReviewChange] = {}
    taken: set[ReviewChange] = set()

    def pair(new: ReviewChange, candidates: list[ReviewChange]) -> None:
        scores = {old: _likeness(old, new) for old in candidates if old not in taken}
        if scores and scores[best := max(scores, key=scores.__getitem__)][0] >= ALIKE:
            renames[new] = best
            taken.add(best)

    if deleted:
        for new in created:
            pair(new, by_content[new.after])
        few = (len(deleted) - len(taken)) * (len(created) - len(taken)) <= MOST_PAIRS
        for new in created:
            if new not in renames:
                pair(new, deleted if few else by_name[new.path.name])
    return renames


def _likeness(old: ReviewChange, new: ReviewChange) -> tuple[float, bool]:
    """Empty files are all alike, so only their name can pair them."""
    same_name = old.path.name == new.path.name
    if not (old.before and new.after):
        return float(same_name and old.before == new.after), same_name
    if old.before == new.after:
        return 1.0, same_name
    lines = old.before.splitlines(), new.after.splitlines()
    return Indel.normalized_similarity(*lines, score_cutoff=ALIKE), same_name

"""The ends of follow-up and the statuses that could go together."""

from itertools import permutations

import numpy as np

from riskcore.core.spec import PER_YEAR
from riskcore.io import headings
from riskcore.io.doubts.pairing import owner, siblings
from riskcore.io.suggestion.profile import Profile
from riskcore.io.suggestion.sketch import Sketch

Pair = tuple[Profile, Profile | None]  # an end and its status
_MOST = 30  # columns of each kind that are weighed against one another


def likely_pairs(sketch: Sketch) -> list[Pair]:
    """Those that the headings or the data speak for."""
    flags = _flags(sketch)
    named = [flag for flag in flags if flag.named(headings.STATUS)]
    if sketch.stop:
        moving = [flag for flag in named if not flag.steady]
        return [(sketch.stop, flag) for flag in moving or named]
    ends = _ends(sketch, flags)
    pairs: list[Pair] = [(end, flag) for end in ends for flag in _its_own(end, ends, flags)]
    paired = {end for end, _ in pairs}
    plain = [end for end in ends if _is_plain(end)]
    plain += [e for e in ends if e not in plain and not e.blank and _has_sibling(e, plain)]
    for flag in (flag for flag in named if all(flag is not own for _, own in pairs)):
        fitting = [end for end in plain if _covers(end, flag)]
        pairs += [(end, flag) for end in [e for e in fitting if e not in paired] or fitting]
    used = {end for end, _ in pairs}
    pairs += [(e, None) for e in plain if e not in used and e.blank > 0.2 and _only_events(e)]
    if any(flag is None for _, flag in pairs):  # then any date that most people lack may be one
        others = (e for e in ends if e not in plain and e not in used and e.kind == "date")
        pairs += [(end, None) for end in others if end.blank > 0.2]
    fillers = {p for end, _ in pairs for p in last_contacts(sketch, end)}
    for end in (e for e in plain if e not in used | fillers and e.blank <= 0.2 and pairs):
        pairs += [(end, flag) for flag in named or _binary(flags)[:4]]  # it ends something
    if not pairs and sketch.time and not plain:  # the status turns, and that visit is the end
        return [(sketch.time, flag) for flag in named if not flag.steady]
    return sorted(pairs, key=lambda pair: pair[1] in named and pair[0] in plain, reverse=True)


def is_named(pair: Pair) -> bool:
    """Whether the headings alone would make this an outcome."""
    end, flag = pair
    return not flag or flag.named(headings.STATUS) or headings.affinity(flag.name, end.name) > 1


def possible_pairs(sketch: Sketch) -> list[Pair]:
    """Where none is likely: any yes or no, with anything that could be a time."""
    flags = _flags(sketch)
    named = [flag for flag in flags if flag.named(headings.STATUS)]
    ends = [sketch.stop] if sketch.stop else _ends(sketch, flags)
    if not sketch.stop and not any(map(_is_plain, ends)):
        rest = (p for p in sketch.free(sketch.own) if _could_end(p) and p.measured)
        ends += [p for p in rest if p not in ends][:_MOST] if named or not sketch.time else []
        ends += [sketch.time] if named and sketch.time and "layout" not in sketch.roles else []
    elif not sketch.stop:
        ends = [end for end in ends if _is_plain(end)]

    def promise(pair: tuple[Profile, Profile]) -> tuple[float, ...]:
        end, flag = pair
        sooner = 0.0  # events cut follow-up short
        if (ones := flag.highest == np.nanmax(flag.values)).any() and not end.blank:
            sooner = (end.highest.mean() - end.highest[ones].mean()) / (end.highest.std() or 1)
        zero_one = np.nanmin(flag.values) == 0
        affinity = headings.affinity(flag.name, end.name)
        return affinity > 1, zero_one, end.named(f"{headings.TIME}|age"), sooner

    pairs = [
        (end, flag) for end in ends for flag in (named or _binary(flags))[:_MOST] if end is not flag
    ]
    return [*sorted(pairs, key=promise, reverse=True)]


def last_contacts(sketch: Sketch, end: Profile) -> list[Profile]:
    """The columns that could fill the blanks of an end which only events have."""
    blank = np.isnan(end.highest)
    return [
        p
        for p in sketch.free(sketch.own)
        if p is not end and p.kind == end.kind and _could_end(p) and p.named(headings.LAST_CONTACT)
        if blank.any() and np.isnan(p.highest[blank]).mean() < 0.2
        if p.kind == "date" or headings.unit_in([p.name]) == headings.unit_in([end.name])
    ]


def _flags(sketch: Sketch) -> list[Profile]:
    """Columns of a few codes. Those of the visits count only if the people have no status."""
    columns = sketch.free(sketch.own)
    if sketch.stop or not any(p.named(headings.STATUS) or _is_plain(p) for p in columns):
        columns = list(dict.fromkeys(sketch.free(sketch.dated) + columns))
    return [
        p
        for p in columns
        if p.kind != "date" and not p.named(f"{headings.OTHER_STATUS}|{headings.SEX}")
        if p.distinct <= (2 if p.named(headings.TIME) else 8)
        if p.distinct > 1 or (p.named(headings.STATUS) and not p.named(headings.TIME))
        if p.kind == "words" or (p.values[p.present] % 1 == 0).all()
        if not (p.steady and p.named("^state$") and p.kind == "words" and p.distinct > 2)  # a place
        if p.distinct == 2 or not p.named(r"cause|reason|type") or not p.blank
    ]


def _binary(flags: list[Profile]) -> list[Profile]:
    """Words such as left and right cannot be a status, unless they say yes, no or the like."""
    said = f"{headings.EVENT_WORDS}|{headings.NEGATION}"
    pairs = [flag for flag in flags if flag.distinct == 2]
    return [f for f in pairs if f.kind == "number" or any(headings.says(c, said) for c in f.codes)]


def _could_end(p: Profile) -> bool:
    if p.kind == "words" or not p.steady or p.named(f"{headings.BIRTH}|{headings.ENTRY}"):
        return False
    calendar_year = np.nanmin(p.values) > 1800 and np.nanmax(p.values) < 2200
    positive = (p.values < 0).mean() < 0.05
    return p.kind == "date" or (positive and (not calendar_year or p.named(headings.END)))


def _is_plain(end: Profile) -> bool:
    return end.named(f"{headings.PLAIN_END}|{headings.END}|{headings.ENDPOINT}")


def _only_events(end: Profile) -> bool:
    return end.named(f"{headings.DEATH}|event") and (
        end.kind == "date" or end.named(f"{headings.TIME}|{headings.AGE}")
    )


def _ends(sketch: Sketch, flags: list[Profile]) -> list[Profile]:
    statuses = [flag for flag in flags if flag.named(headings.STATUS) or flag.distinct == 2]
    statuses = [flag for flag in statuses if not flag.named(headings.PLAIN_END)]
    ends = [
        p
        for p in sketch.free(sketch.own)
        if _could_end(p) and p not in statuses
        if _is_plain(p) or p.distinct > min(8, p.people / 10)
        if p.kind == "date"
        or _is_plain(p)
        or p.named(headings.TIME)
        or any(headings.affinity(f.name, p.name) == headings.SAME_STEM for f in statuses[:200])
    ]
    ends = sorted(ends, key=_is_plain, reverse=True)[:_MOST]
    _find_spans(sketch, ends)
    # A duration and its stop are one end, so keep the one that is written like the visits.
    dated = sketch.time is not None and sketch.time.kind == "date"
    twice = {span if dated else stop for span, (_, stop) in sketch.spans.items()}
    sketch.taken |= twice
    return [end for end in ends if end not in twice]


def _find_spans(sketch: Sketch, ends: list[Profile]) -> None:
    """The durations that are the difference of two dates, or of two ages."""
    marks = [
        p
        for p in sketch.own.values()
        if p.steady and p.kind != "words" and p.distinct > 5 and not p.named(headings.BIRTH)
        if p.kind == "date" or p.named(f"\\bage|{headings.ENTRY}|{headings.STOP}")
    ][:12]
    for span in (end for end in ends if end.kind == "number" and end.distinct > 5):
        for start, stop in permutations((p for p in marks if p is not span), 2):
            if start.kind == stop.kind and steps_per(span, start, stop):
                sketch.spans[span] = start, stop
                break


def steps_per(span: Profile, start: Profile, stop: Profile) -> float | None:
    """How many of `span`'s units make one of `stop - start`, if it is that difference."""
    length, apart = span.highest[:500], (stop.highest - start.highest)[:500]
    if (both := ~np.isnan(length + apart)).sum() < max(10, 0.8 * (~np.isnan(length)).sum()):
        return None
    length, apart = length[both], apart[both]
    per = PER_YEAR["days"] if start.kind == "date" else 1
    for ratio in (steps / per for steps in PER_YEAR.values()):
        slack = min(1.01 * max(1, ratio), 0.2 * length.std()) + 0.015 * length  # rounding
        if (np.abs(length - apart * ratio) <= slack).mean() > 0.95:
            return ratio
    return None


def _has_sibling(end: Profile, others: list[Profile]) -> bool:
    return any(siblings(end.highest, other.highest) for other in others)


def _covers(end: Profile, flag: Profile) -> bool:
    """Whether the end is known for nearly all who have some code of the status."""
    return end.blank < 0.2 or any(
        np.isnan(end.highest[who]).mean() < 0.1
        for code in flag.codes
        if (who := flag.has([code])).any()
    )


def _its_own(end: Profile, ends: list[Profile], flags: list[Profile]) -> list[Profile]:
    """The statuses that are named after this end, or whose events cut it short."""
    binary = {f.name: f.highest == np.nanmax(f.values) for f in flags[:200] if f.distinct == 2}
    later = (other for other in ends if other is not end and siblings(end.highest, other.highest))
    owners = {
        owner(end.highest, other.highest, binary)
        for other in later
        if (end.highest > other.highest).mean() < 0.02
    }

    def support(flag: Profile) -> tuple[int, bool]:
        affinity, named = headings.affinity(flag.name, end.name), flag.named(headings.STATUS)
        # Years of smoking are named after smoking too, but are nothing for those without it.
        timed = named or end.kind == "date" or (end.highest > 0).mean() > 0.7
        plain = affinity == headings.SAME_STEM or (affinity == 2 and end.named(headings.TIME))
        backed = flag.name in owners or (affinity and named) or (plain and timed)
        return (affinity, flag.name in owners) if backed and _covers(end, flag) else (-1, False)

    scores = {flag: support(flag) for flag in flags[:200] if flag is not end}
    best = max(scores.values(), default=(-1, False))
    return [flag for flag, score in scores.items() if score == best and best[0] >= 0]

"""What headings and codes tend to mean. Patterns apply to a heading's lower-case words."""

import re
from collections.abc import Iterable

ID = (  # the likeliest first
    r"^(id|eid|pid|usubjid|patient|subject|person|participant|num|nr)$",
    r"^(pat|subj|pers|part|rand|record|ind|lopn|seqn)\w* ?(id|nr|no|num|number|barcode)?$",
    r"\b(id|nr)\b|id$",
)
TIME = r"time|date|\bdt\b|datum|days?\b|week|month|year|yrs|visit|zeit|\bt\b|\btage?\b|pvm|duration"
END = r"\bfu|follow|fol$|surv|\bend|exit|stop|death|dth|dead|died|event|cens|last|\bdod\b|\btte\b"
ENDPOINT = r"^(os|pfs|dfs|rfs|efs|dss|pfi|dfi|dmfs|ttp)(time)?\b"  # the short names of oncology
PLAIN_END = (
    r"^(s ?|obs ?|t)?(time|t|duration|days?|weeks|months|years)( in)?( (day|week|month|year)s)?$"
)
LAST_CONTACT = r"last|contact|cens|\bfu|follow|\bend|exit|clos"
ENTRY = r"entry|enter|enrol|einschluss|inclusion|recruit|index|baseline|\binit|random|start|consent"
START = r"^(t ?start|start|begin|t 0|time 0|time 1|from|enter|entry)( (time|date|day))?$"
STOP = r"^(t ?stop|stop|end|t|t 1|time 2|to|exit)( (time|date|day))?$"
STATUS = (
    r"stat(us)?\b|^state$|outcome|^d$|^delta$|death|dead|died|\bevent\b|fail|\bdc\b|cens|cnsr|alive"
)
DEATH = r"death|dth|dead|died|\bdod\b"
EITHER_WAY = r"cens|alive|surviv(ed|or)|living|free"  # in such a column, 1 may well be censoring
BIRTH = r"birth|\bdob\b|\byob\b|geburt|\bborn\b"
AGE = r"^(age|alter|ikä|ålder|edad|âge)\b|\bage$|\bage (at|in)\b"
TEST_NAME = (r"^(test|analyte|lab|param|paramcd|variable|marker)( name)?$", r"description", r"code")
TEST_VALUE = r"^(test |lab )?(value|result|aval|wert|valuenum)$"
TEST_UNIT = r"^units?$"
LIFETIME_SCORES = r"qaly|daly|qols"  # computed afterwards, and often for survivors alone
OTHER_STATUS = r"smok|marital|^prev|social|employ|perform|meno|statin|prostat|\b(er|pr|her 2|hiv)\b"
CLOCK = r"^time|date|(?<!prothrombin )\btime\b|\b(days?|weeks?|months?|years?|visit)$|^(days|years)"
SEX = r"^(\w+ )?(sex|gender)( concept id)?$|^(male|female|geschlecht|sukupuoli)$"
HINDSIGHT = (
    r"^prev|\bprev\b|status|event|death|dead|died|cens|outcome|cause|\bn obs|period|index|\bid\b"
)
UNITS = {
    "days": r"days?\b|\btage?\b|\bd \d",
    "weeks": r"week|\bwk?s? \d",
    "months": r"month|\bmo?s? \d",
    "years": r"year|yrs|\byr? \d",
}
EVENT_WORDS = r"dead|death|died|deceas|verstorben|\btot\b|kuollut|event|case|fail|^(yes|y|ja|true)$"
COMPETING_WORDS = r"transplant|compet|other"
NEGATION = r"^(no\b|n$|nein|false|non)|\bnot\b|free|alive|living|\blebt|censor|\blost\b"
YES = (1, "yes", "y", "true", "dead")

SAME_STEM = 3
_OF_A_STATUS = r"stat(us)?$|^(ind|indicator|flag|cens|censor|censored|cnsr|d|s|delta|yn|is)$"
_OF_A_TIME = r"^(time|age|date)|(time|date|days?|weeks?|months?|years?|yrs)$|^(t|dt|to|of|at|in)$"
_BEFORE_NUMBER = r"[._ -]+(?:[a-z]|visit|wave|exam|day|week|month|year|wk|mo|yr)?[._ ]?"
_NUMBERED = re.compile(rf"(\d*[^\W\d_].*?)(?:{_BEFORE_NUMBER})?(\d{{1,4}})", re.IGNORECASE)


def words_of(heading: str) -> str:
    """A heading in lower case with its words apart: "visitDate_1" becomes "visit date 1"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)", " ", heading[:200])
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def says(heading: str, pattern: str) -> bool:
    return bool(re.search(pattern, words_of(heading)))


def containing(heading: str) -> str:
    return rf"\b{re.escape(words_of(heading))}\b"


def affinity(status: str, time: str) -> int:
    """How plainly two headings name one outcome, such as OS_STATUS and OS_MONTHS. 0 for not."""
    ours, theirs = _stem(status, _OF_A_STATUS), _stem(time, _OF_A_TIME)
    if not (ours and theirs):
        return 0
    if ours == theirs:
        return SAME_STEM
    short, long = sorted((ours, theirs), key=len)
    if len(short) >= 3 and short in long:
        return 2
    # An abbreviation, as in recur and rtime, or DEATH and TIMEDTH
    return int(short[0] == long[0] and bool(re.match(".*".join(short[:20]), long)))


def _stem(heading: str, affix: str) -> str:
    """What is left of a heading without the words that only say what kind of column it is."""
    words = [re.sub(affix, "", word) for word in words_of(heading).split()]
    if len(words) == 1 and (short := re.fullmatch(r"[td](\w)", words[0])):
        return short[1]  # t1 and d1, or ta and da
    return "".join(words)


def baseline_of(heading: str) -> str:
    return rf"^{re.escape(words_of(heading))} (base|baseline|bl|0)$"


def unit_of(heading: str) -> str:
    return rf"^{re.escape(words_of(heading))} units?$"


def numbered(headings: Iterable[str]) -> dict[str, dict[int, str]]:
    """Families such as sbp1, sbp2 or Y.t0, Y.t4: each stem's columns by their number."""
    families: dict[str, dict[int, str]] = {}
    for heading in headings:
        if len(heading) < 100 and (match := _NUMBERED.fullmatch(heading)):
            families.setdefault(match[1], {})[int(match[2])] = heading
    return {stem: dict(sorted(found.items())) for stem, found in families.items() if len(found) > 1}


def unit_in(headings: Iterable[str]) -> str | None:
    """The time unit that these headings name, if they agree on one."""
    text = " | ".join(map(words_of, headings))
    units = [unit for unit, pattern in UNITS.items() if re.search(pattern, text)]
    return units[0] if len(units) == 1 else None

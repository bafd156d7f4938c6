"""Size, Breslow thickness, lymph nodes, margins and lymphovascular invasion."""

import re
from collections.abc import Iterator

from casescope.oncology.facts.statement import EARLIER, Statement, Stretch
from casescope.structure.anatomy import names_organ
from casescope.structure.cues import cues
from casescope.text.clinical import NUMBER_WORDS

IN_A_FIELD = 2

_NUMBER = r"\d{1,3}(?:[.,]\d{1,2})?"
_MEASURE = re.compile(
    rf"(?P<numbers>\d(?<![\d.,/-]\d)\d{{0,2}}(?:[.,]\d{{1,2}})?(?: ?(?:[cm]m)? ?[x×] ?{_NUMBER}){{0,2}})"
    r"[ -]?(?P<unit>cm|em|mm|millimet|centimet)\w*"
)
_UNIT_FIRST = re.compile(
    rf"(?:\(|in )(?P<unit>cm|mm|centimet|millimet)\w*\)?[\s:.-]*(?P<numbers>{_NUMBER})\b"
)
_THICKNESS = re.compile(r"breslow|thickness")
_SIZE_FIELD = re.compile(
    r"(?:(?:tumou?r|lesion|carcinoma|invasive|focus|nodule) (?:\w+ )?(?:size|dimension|diameter)"
    r"|size of (?:\w+ ){0,2}"
    r"(?:tumou?r|invasi|carcinoma|focus|lesion)"
    r"|(?:greatest|maximum|maximal|largest) (?:\w+ )?(?:dimension|diameter)|^\W*size)"
    r"[^\d]{0,70}$"
)
_A_TUMOUR = re.compile(r"oma\b|tumou?r|\bdcis|\bgist|cancer|neoplasm|\bmass\b|\b(?:it|this) measures")
_A_LESION = re.compile(f"{_A_TUMOUR.pattern}|nodule|lesion|focus")
_OTHER_MEASURE = re.compile(
    r"margin|distance|depth|deep|thick|node|metasta|deposit|specimen|clear(?! cell)|within|from|closest"
    r"|nearest"
    r"|additional dim"
    r"|beyond|invades|extends|invasion|length|adenoma|myoma|cyst\b|polyp|smaller|second|weigh|extranodal"
    r"|\bat\b(?! most| least)|core|ulcer\b|\bbed\b"
)
_NOT_THE_PRIMARYS = re.compile(r"metasta|(?<!and sentinel )node|imaging|\bmri\b|ultraso|mammogra|margins?:")
_MEASURES_ANOTHER = re.compile(
    r"\)?:|(?:[^\w,]{0,2}(?:\w+ )?|\W{0,2})(?:from|away|to the|of the|deep|in depth|thick|in thick|beyond"
    r"|(?<!, )into"
    r"|of (?:a )?\d|margin|clear(?! cell))"
)
_NAMED_NEXT = re.compile(
    r"(?:(?! with | in (?!situ|great|max|diam|size)| at | from | arising )(?:[^,;.()\n]|\.\d)){1,70}"
)
_COUNTS = [*NUMBER_WORDS, "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty"]
_VALUES = {"single": 1} | dict(zip(_COUNTS + _TENS, [*range(20), *range(20, 70, 10)], strict=True))
_IN_WORDS = f"(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_COUNTS[1:10])}))?|{'|'.join(_COUNTS)}|none|single"
_COUNT = rf"\b(?:\d{{1,3}}|{_IN_WORDS})\b"
_FRACTION = re.compile(
    rf"(?<![/\d])(?<!\d[.-])({_COUNT})(?: \(\d+\))? ?(?:/|(?:[a-z]+ ){{0,3}}?(?:out )?of (?:the "
    rf"|a total of )?)\s*({_COUNT})(?![/%]|\.\d| ?[cm]m| cores)"
)
_SOME_NODES = re.compile(
    rf"(?<!level )(?<!station )(?<![#.])({_COUNT}(?: (?:left|right) and {_COUNT})?)(?: \(\d+\))? "
    r"(?:(?!cm|mm)[a-z-]+ ){0,4}?nodes?\b"
)
_AMONG = re.compile(
    rf"({_COUNT}) (?:[a-z-]+ ){{0,3}}?(?:nodes(?: [a-z]+ed)?|examined|retrieved|removed|harvested|found),?"
    rf" (?:of which ({_COUNT})"
    rf"|({_COUNT})(?: of which)?) "
    r"(?:is |are |was |were )?(?:involved|positive|contain|show(?!s? no)|with met|ha(?:s|ve) met)"
)
_NODE_FIELD = re.compile(
    r"(?:(?P<examined>examined|identified|retrieved|found|present|harvested|sampled|submitted|removed|total"
    r"|number of (?:lymph )?nodes(?= ?:))"
    r"|(?P<positive>involved|positive|(?:with|containing) (?:tumou?r|(?:macro|micro)?metast|carcinoma)\w*))"
    r"(?:[a-z ]|\([^()]*\)){0,40}?(?:[:=]|\.{3}|  |\t|\n(?= *\d+ *\n)|(?<=number examined) "
    r"|(?<=number involved) |(?<=: total) |(?<=\d, positive) )"
    r"[\s.:]*(?P<count>\d{1,3})\b(?![/.]\d| ?(?:of|/"
    r"|[cm]m|%))"
)
_OF_NODES = re.compile(r"n(?:ode|[0-3][a-c]? ?\(\d+/\d+\))")
_A_TOTAL = re.compile(
    r"\W*(?:in )?(?:total|overall|all\b.{0,12}:)|[^:/]*total\W*:"
    r"|.*(?:re(?:ct|vis)ed total|n[0-3][a-c]? ?\(\d+/)"
)
_ANOTHER_STATION = re.compile(r"(?!.*mito)(?: [\w-]+){1,4}:? \(?\d+/\d+\)? *")
_NO_COUNT = re.compile(
    f"isolated tumo|grade|score|cores|allred|receptor|(?:{EARLIER})\\w* (?:report|stated)(?!.*(?:total|now))"
)
_NO_NODE = re.compile(r"no (?:\w+ )?(?:lymph|nod)|adipose")
_ALL_CLEAR = re.compile(r"all (?:\w+ ){0,2}nodes (?:are )?(?:negative|free)")
_CLEAR = re.compile(
    r"negative|\bno\b|\bnot\b|free|clear|uninvolved|without|benign|reactive|absent|none|\bnil\b|unremarkable"
    r"|healthy|neither"
)
_INVOLVED = re.compile(
    r"positive|involv|metasta|extends? to|extending to|present at|reach|at the (?:\w+ )?margin|transected"
)
_MARGIN_CUES = cues("margin, crm, r0, r1, completely excised, incompletely excised, excision is")
_MARGIN = re.compile(
    r"margins?\b|crm\b|(?P<short>r[01])\b|(?P<excised>(?:in)?completely excised|excision is (?:in)?complete)"
)
_UNDECIDED = re.compile(
    r"cannot|indetermin|not applic|suspicious|equivocal|possib|not specif|not assess"
    r"|(?<!we )(?<!\bi )\bsee\b.{0,12}$|\bif\b"
)
_DENYING = re.compile(r"\bno\b|without|negative for|neither|absence|\bnor\b|free of")
_AFFIRMING = re.compile(r"\W*(?:is )?(?:present|yes|identified|seen)")
_INVASION_CUES = cues("""
    lymphov, lymph-v, lymph v, lymphatic, lymphangio, angio, vascular, venous, lvi, lvsi, l0, l1, microvasc,
    small vessel, permeation, emboli, invasion of
""")
_INVASION = re.compile(
    r"(?:lymph|angio|vascular|venous|microvasc|small vessel)[a-z /,()-]{0,45}?(?:invasion|permeation"
    r"|emboli|involvement)|lvs?i\b|l(?P<short>[01])\b"
    r"|(?:permeation of|emboli [a-z ]{0,20}|invasion of) ?(?:lymphatic|lymph-?o?vascular|angiolymph)\w*"
)


def sizes(stretch: Stretch) -> Iterator[Statement]:
    """Those of an in situ tumour have a negative rank."""
    lowered = stretch.lowered
    for found in (*_MEASURE.finditer(lowered), *_UNIT_FIRST.finditer(lowered)):
        greatest = max(float(each.replace(",", ".")) for each in re.findall(_NUMBER, found["numbers"]))
        value, before = (
            f"{greatest * (1 if found['unit'][0] == 'm' else 10):g}",
            stretch.before(found.start()),
        )
        if not re.search("[a-z]{3}", before):  # The value of the line above, or of dots.
            before = stretch.before(len(lowered[: found.start()].rstrip(" .\n\t:-_"))) + " "
        after, start = stretch.after(found.end()), found.start()
        is_thickness = _THICKNESS.search(before[-40:] + after[:14]) and "melanoma" in lowered
        if is_thickness or "breslow" in before[-50:] + after[:14]:
            if not re.search("margin|from", before[-25:] + after[:12]):
                name = _THICKNESS.search(lowered, max(0, start - 50), start) or found
                yield Statement("breslow_mm", value, name.start(), found.end())
            continue
        if _MEASURES_ANOTHER.match(after) or _NOT_THE_PRIMARYS.search(before):
            continue
        field = _SIZE_FIELD.search(before)
        if field and names_organ(before[: field.start()]) and not _A_LESION.search(before):
            continue  # The organ's own size.
        subject = field or max(_A_TUMOUR.finditer(before), key=re.Match.start, default=None)
        since = before[max(0, subject.start() - (20 if field else 12)) :] if subject else before
        if (
            named := _NAMED_NEXT.match(lowered, max(0, start - 3))
            if before.endswith((" a ", " an "))
            else None
        ):
            since = named[0]  # In "a 22 mm adenoma", what follows is what was measured.
            subject = subject if _A_LESION.search(since) else None
            after = since
        if (subject or _A_TUMOUR.search(after[: 60 if named else 45])) and not _OTHER_MEASURE.search(since):
            is_in_situ = re.search("in.situ|[dl]cis", since + after[:12]) and "invasive" not in since
            start -= len(before) - subject.start() if subject else 0
            rank = (IN_A_FIELD + ("invasi" in since) if field else 0) - 10 * bool(is_in_situ)
            yield Statement("size_mm", value, max(0, start), found.end(), rank)


def nodes(stretch: Stretch, is_of_nodes: bool) -> Iterator[Statement]:
    """A form's totals, or else each clause's count. One with no value stands for uncounted nodes."""
    lowered = stretch.lowered
    if not (is_of_nodes or _OF_NODES.search(lowered)):
        return
    fields: dict[str, Statement] = {}
    for found in _NODE_FIELD.finditer(lowered):
        before = stretch.before(found.start())
        words, count, start = before + found[0], found["count"], found.start() - len(before.lstrip())
        is_near = "node" in lowered[max(0, found.start() - 150) : found.end()]
        if not is_near or re.search("core|deposit|block", words):
            continue
        is_involved = found["positive"] or _INVOLVED.search(words) or "with tumo" in words
        fact = "nodes_positive" if is_involved else "nodes_examined"
        if fact in fields and "micromet" in found[0]:
            count, start = str(int(count) + int(fields[fact].value)), fields[fact].start
        elif fact in fields and ("sentinel" in words or "total" not in words):
            continue
        fields[fact] = Statement(fact, count, start, found.end(), IN_A_FIELD)
    if "nodes_positive" not in fields and fields and (clear := _ALL_CLEAR.search(lowered)):
        fields["nodes_positive"] = Statement("nodes_positive", "0", *clear.span(), IN_A_FIELD)
    yield from fields.values()
    counted = list(_counted_nodes(stretch, is_of_nodes)) if len(fields) < 2 else []
    yield from (each for each in counted if each.fact not in fields)
    if is_of_nodes and not (counted or fields or _NO_NODE.search(lowered)):
        yield Statement("nodes_examined", "", 0, 0)
        if not _CLEAR.search(lowered):
            yield Statement("nodes_positive", "", 0, 0)


def margins(stretch: Stretch) -> Iterator[Statement]:
    for found in stretch.places(_MARGIN_CUES, _MARGIN):
        before, after = stretch.before(found.start()), stretch.answer(found.end())
        is_the_tumours_edge = re.search(r"pushing|infiltrat\w+ $|invasive $", before[-14:])
        if found["short"] or found["excised"]:
            if found["excised"] or re.search(r"[tnm] ?[0-4x]|resect|residual|status|margin", before):
                value = "positive" if found[0] == "r1" or "incomplete" in found[0] else "negative"
                yield Statement("margin", value, *found.span())
        elif not (is_the_tumours_edge or _UNDECIDED.search(after[:40])) and (value := _margin(before, after)):
            yield Statement(
                "margin", value, found.start() - len(before.lstrip()), found.end() + len(after.rstrip())
            )


def _margin(before: str, after: str) -> str:
    """The words nearest to "margin" decide: "no invasion, but the margin is involved"."""
    own_before = re.split(r",? (?:but|with|and the) |, (?=[a-z ]*$)", before)[-1]
    own_after = re.split(r" but | with no |, no | although | whereas ", after)[0]
    is_measured = re.search(r"\d ?[cm]m|within|close|near", own_before[-45:])
    for words in (re.sub(r"^[^:]*(?:involv|positive)[^:]*: *(?=no\b)", "", own_after), own_before, before):
        involved, clear = _INVOLVED.search(words), _CLEAR.search(words)
        if clear and (not involved or clear.start() < involved.end()):
            return "negative"
        if involved and not is_measured and "metasta" not in involved[0]:
            return "positive"
    return ""


def invasion(stretch: Stretch) -> Iterator[Statement]:
    for found in stretch.places(_INVASION_CUES, _INVASION):
        before, after = stretch.before(found.start()), stretch.answer(found.end())
        is_in_a_list = re.match(r" (?:and|or) |,", after)
        own_after = after[:70] if is_in_a_list else re.split(r", (?!not)|(?<=\w) and ", after)[0][:60]
        own_before = re.split(r" but | with ", f" {before}")[-1][-70:]
        end = found.end() + len(own_after.rstrip())
        if found["short"]:
            if re.search(r"[tn] ?[0-4x]", before):
                yield Statement("lvi", "present" if found["short"] == "1" else "absent", *found.span())
        elif "node" in found[0] or _UNDECIDED.search(own_after) or _UNDECIDED.search(own_before[-25:]):
            continue
        elif _DENYING.search(own_before) or (_CLEAR.search(own_after) and not _AFFIRMING.match(own_after)):
            yield Statement("lvi", "absent", found.start() - len(own_before.lstrip()), end)
        elif ":" not in after or re.search(
            "present|yes|identified|seen|positive|focal|extensive|vessel|mural", after
        ):
            yield Statement("lvi", "present", found.start(), end)


def _counted_nodes(stretch: Stretch, is_of_nodes: bool) -> Iterator[Statement]:
    at, lowered, clause, is_about_nodes = 0, stretch.lowered, "", False
    while at < len(lowered):
        is_a_value = clause.rstrip(" :").endswith(("node", "nodes"))
        clause, start = stretch.after(at), at
        at += len(clause) + 1
        goes_on = is_about_nodes and lowered[start - 1] == ";" and _ANOTHER_STATION.fullmatch(clause)
        is_about_nodes = bool(is_of_nodes or is_a_value or goes_on or _OF_NODES.search(clause))
        if not is_about_nodes or _NO_COUNT.search(clause):
            continue
        if fractions := list(_FRACTION.finditer(clause)):
            # "Two of nine (2/9)" says one thing twice.
            counts = list(dict.fromkeys((_count(each[1]), _count(each[2])) for each in fractions))
            if counts[0] == tuple(map(sum, zip(*counts[1:], strict=True))):  # A total, and then each side's.
                del counts[1:]
            span = start + fractions[0].start(), start + fractions[-1].end()
            rest = clause[fractions[-1].end() :].partition(", and ")[2]
            if (more := _SOME_NODES.search(rest)) and _CLEAR.search(rest):
                counts.append((0, _count(more[1])))
        elif among := _AMONG.search(clause):
            counts = [(_count(among[2] or among[3]), _count(among[1]))]
            span = start + among.start(), start + len(clause)
        elif (some := _SOME_NODES.search(clause)) and (_CLEAR.search(clause) or _INVOLVED.search(clause)):
            count, span = _count(some[1]), (start + some.start(), start + len(clause))
            counts = [(0 if _CLEAR.search(clause.partition(" with no ext")[0]) else count, count)]
        else:
            continue
        if all(positive <= examined > 0 for positive, examined in counts):
            rank = IN_A_FIELD * bool(_A_TOTAL.match(clause))
            yield Statement("nodes_positive", str(sum(each[0] for each in counts)), *span, rank)
            yield Statement("nodes_examined", str(sum(each[1] for each in counts)), *span, rank)


def _count(words: str) -> int:
    return sum(int(each) if each.isdigit() else _VALUES.get(each, 0) for each in re.split("[ -]", words))

"""Grade, Gleason score and grade group."""

import re
from collections.abc import Iterator

from casescope.oncology.facts.statement import EARLIER, Statement, Stretch
from casescope.structure.cues import cues

_NUMBERS = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5} | {str(each): each for each in range(1, 6)}
_NUMBER = r"(?:iv|i{1,3}|[1-4])"
_FILLER = (
    r"(?:[\s:=.-]|\([^()\d]{1,40}\)|\(who ?\d{4}\)|is\b|of (?:the )?tumou?r|who\b|isup\b|figo\b|grade\b"
    r"|overall\b){0,40}"
)
_GRADE_CUES = cues("grad, well, moderate, poor, high, low, intermed, g1, g2, g3, g4, differentiation")
_GRADE = re.compile(
    rf"(?<!high )(?<!low )grad(?:e|ing){_FILLER}\(?g? ?(?P<number>{_NUMBER})(?: ?(?:-"
    rf"|to) ?(?P<upper>{_NUMBER}))?\b(?! ?\+|\.\d|%| ?[cm]m)"
    rf"|g(?P<short>[1-4])\b(?![:-]|\.\d)"
    r"|(?:well|moderately|moderate|poorly)(?:\W{1,3}(?:to|and)\W{1,3}(?:moderately|poorly)|[ -]well)?\W{0,3}"
    r"(?P<differentiated>diff(?:erentiat\w+)?)\b"
    rf"|(?:differentiation|grade)[^\n:.]{{0,25}}?[\s:.]+(?P<degree>well|moderate"
    r"|poor)(?:ly)?\b(?! ?-?(?:diff|to\b))"
    r"|(?P<level>high|low|intermediate)[ -]+(?:nuclear )?grade"
    rf"|grade{_FILLER}(?P<named>high|low|intermediate)\b"
)
_OF_SOMETHING_ELSE = re.compile(
    r"(?:gleason|regression|response|budding|tubul|mito|architect|gland|inflamm|hepatitis|activity|steatosis"
    r"|pattern|primary|secondary|tertiary"
    rf"|necro)[^,;.]{{0,25}}$|{EARLIER}|changed from|from a|\bno\b(?! spec)|without|negative for"
)
_A_PRECURSOR = re.compile(r"dysplas|\b[pcv]in\b|panin|intraepithelial|adenoma\b|hyperplas|\b[hl]sil")
_DENIED = re.compile(r"[a-z ]{0,25}: *(?:not|no|none|absent)\b")
_IN_SITU = re.compile(r"in.situ|[dl]cis|intraductal")
_A_SYSTEM = re.compile(r"nottingham|bloom|elston|sbr|histolog|overall|combined|who|figo|fuhrman|isup|fnclcc")
_SUM_CUES = cues("nottingham, bloom, elston, sbr, msbr, total score")
_SUM = re.compile(
    r"[a-z]+[^\n.;:\d]{0,45}?(?:score|sum"
    r"|points)[^\n\d]{0,14}(?:\d ?\+ ?\d ?\+ ?\d ?= ?)?([3-9])\b(?! ?[-+]| ?(?:of|/) ?3)"
    r"|total score\W{1,4}([3-9]) ?(?:/|of|out of) ?9"
)
_AN_EARLIER_SCORE = re.compile(f"{EARLIER}|biopsy (?:showed|was)|changed from")
_GLEASON_CUES = cues("gleason, primary, predominant, grade group, isup, gg")
_GLEASON = re.compile(
    r"gleason(?:(?!tertiary).){0,70}?(?P<first>[2-5])\)? ?\+ ?\(?(?P<second>[2-5])\b"
    r"|(?:primary|predominant)(?: +\(?(?:gleason|pattern|grade"
    r"|predominant)\)?){1,4}\D{1,30}?(?P<main>[2-5])\b.{0,60}?"
    r"(?:secondary|worst)\D{1,50}?(?P<next>[2-5])\b"
    r"|(?:grade group|isup(?: grade)?(?: group)?|gg)(?:[\s:=.]|\([^()]{1,25}\)"
    r"|grade group)*(?P<group>[1-5]|iv|v|i{1,3})\b",
    re.DOTALL,
)


def grades(stretch: Stretch) -> Iterator[Statement]:
    """Those of an in situ tumour have a negative rank."""
    for found in stretch.places(_GRADE_CUES, _GRADE):
        before, after = stretch.before(found.start()), stretch.after(found.end())
        near = before[-60:]
        if _OF_SOMETHING_ELSE.search(before[-35:]) or _is_about(_A_PRECURSOR, near, after):
            continue
        if _DENIED.match(after):
            continue
        if number := found["upper"] or found["number"] or found["short"]:
            value, rank = f"G{_NUMBERS[number]}", 3 + bool(_A_SYSTEM.search(near[-30:] + found[0]))
            if found["short"] and not re.search(r"[tn] ?[0-4x]|diff|grad|oma\b", near + after[:20]):
                continue  # A cassette.
        elif found["differentiated"] or found["degree"]:
            value, rank = "G3" if "poor" in found[0] else "G2" if "moderate" in found[0] else "G1", 2
        else:
            value = (found["level"] or found["named"]).replace("intermediate", "G2")
            rank = 2 if "urothel" in near + after else 1
        if "nuclear" in near[-14:] + found[0] and not re.search("fuhrman|isup|renal", near + after):
            rank = 0
        yield Statement("grade", value, *found.span(), rank - 10 * _is_about(_IN_SITU, near, after))
    for found in stretch.places(_SUM_CUES, _SUM):
        total = int(found[1] or found[2])
        if not re.search("tubul|nucle|mito|allred", found[0]):
            yield Statement("grade", f"G{1 + (total > 5) + (total > 7)}", *found.span(), 3)


def gleason_scores(stretch: Stretch) -> Iterator[Statement]:
    for found in stretch.places(_GLEASON_CUES, _GLEASON):
        if _AN_EARLIER_SCORE.search(stretch.before(found.start())[-60:]):
            continue
        if not found["group"]:
            value = f"{found['first'] or found['main']}+{found['second'] or found['next']}"
            yield Statement("gleason", value, *found.span())
        elif "group" in found[0] or "gleason" in stretch.lowered:
            yield Statement("grade_group", str(_NUMBERS[found["group"]]), *found.span())


def _is_about(lesion: re.Pattern[str], before: str, after: str) -> bool:
    """The nearest lesion that its clause names is this one."""
    following = re.split(r"[,;(]| with | and | arising ", after[:50])[0]
    if "oma" in following or lesion.search(following):
        return bool(lesion.search(following)) and "invasive" not in following.replace("noninvasive", "")
    last = max((each.end() for each in lesion.finditer(before)), default=0)
    return last > 0 and not re.search("oma|invasive", before[last:])

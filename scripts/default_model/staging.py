"""What a resection's report says of the tumour's extent, with the T, N and stage group that follow.

The limits are those that AJCC's 7th and 8th editions share, and the 8th's where they differ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from scripts.default_model.coding import NOT_STATED, STAGING_TASKS, Labels, Tumour
from scripts.default_model.terms import TEMPLATES

_WALL = (
    "Tumor invades the submucosa|Invasion is limited to the submucosa",
    "Tumor invades the muscularis propria|Invades into but not through the muscularis propria",
    "Tumor invades through the muscularis propria into the {}|Tumor extends into the {}",
    "Tumor penetrates the visceral peritoneum|Tumor perforates the serosa|"
    "Tumor directly invades adjacent organs",
)


@dataclass(frozen=True)
class _Organ:
    extents: tuple[tuple[float, float] | str, ...]
    """For T1 to T4: a range of centimetres, or wordings. Empty for a category that is left out."""
    nodes: tuple[tuple[int, int] | str, ...]
    """For N1 and up: a range of positive nodes, or wordings."""
    stages: Callable[[int, int], str]


def _table(*rows: str) -> Callable[[int, int], str]:
    """A row for each T, and in it the stage for each N; a dash where the text cannot settle it."""
    return lambda t, n: rows[t - 1].split()[n].strip("-")


def _wall(beyond: str) -> tuple[str, ...]:
    return tuple(each.replace("{}", beyond) for each in _WALL)


_ANY_NODE = ((1, 4),)
_ORGANS = {
    "C50": _Organ(
        (
            (0.2, 2),
            (2.1, 5),
            (5.1, 11),
            "Carcinoma invades and ulcerates the skin|Tumor invades the chest wall",
        ),
        ((1, 3), (4, 9), (10, 22)),
        _table("I II III III", "II II III III", "II III III III", "III III III III"),
    ),
    "C34": _Organ(
        (
            (0.6, 3),
            (3.1, 4),
            "Tumor invades the chest wall|Tumor invades the parietal pleura|"
            "Separate tumor nodule in the same lobe",
            "Tumor invades the mediastinum|Tumor invades the great vessels",
        ),
        (
            "Metastatic carcinoma in a hilar lymph node|Peribronchial lymph nodes positive for carcinoma",
            "Metastatic carcinoma in subcarinal (level 7) lymph nodes|"
            "Mediastinal lymph node, level 4, positive for carcinoma",
        ),
        _table("I II III", "I II III", "II III III", "III III III"),
    ),
    "C18 C19 C20": _Organ(
        _wall("pericolic fat"),
        ((1, 3), (4, 14)),
        _table("I III III", "I III III", "II III III", "II III III"),
    ),
    "C16": _Organ(
        _wall("subserosa"),
        ((1, 2), (3, 6), (7, 20)),
        _table("I I II II", "I II II III", "II II III III", "II III III III"),
    ),
    "C15": _Organ(
        (*_wall("adventitia")[:3], ""),
        ((1, 2), (3, 6), (7, 12)),
        _table("I II III -", "- - III -", "II III III -"),
    ),
    "C64": _Organ(
        (
            (1.5, 7),
            (7.1, 15),
            "Tumor extends into the renal vein|Tumor invades perinephric fat|Tumor invades renal sinus fat",
            "Tumor invades beyond Gerota's fascia",
        ),
        _ANY_NODE,
        _table("I III", "II III", "III III", "IV IV"),
    ),
    "C67": _Organ(
        (
            "",
            "Tumor invades the muscularis propria|Carcinoma invades the detrusor muscle",
            "Tumor invades perivesical fat|Tumor extends into perivesical soft tissue",
            "Tumor invades the prostatic stroma|Tumor invades the vagina",
        ),
        ((1, 1), (2, 8)),
        _table("I - -", "II - -", "III - -", "III - -"),
    ),
    "C61": _Organ(
        (
            "",
            "Tumor is confined to the prostate|Organ confined|Extraprostatic extension: not identified",
            "Extraprostatic extension is present|Tumor invades the seminal vesicle|"
            "Seminal vesicle invasion: present",
            "",
        ),
        _ANY_NODE,
        lambda t, n: NOT_STATED,  # It needs the PSA.
    ),
    "C73": _Organ(((0.3, 2), (2.1, 4), (4.1, 8), "Tumor invades the trachea"), _ANY_NODE, lambda t, n: ""),
    "C25": _Organ(((0.8, 2), (2.1, 4), (4.1, 7), ""), ((1, 3),), _table("I II", "I II", "II II")),
    "C22": _Organ(
        (
            "Solitary tumor without vascular invasion",
            "Solitary tumor with vascular invasion|Multiple tumors, each under 5 cm",
            "Multiple tumors, the largest 8 cm",
            "Tumor perforates the visceral peritoneum",
        ),
        (),
        _table("I", "II", "III", "III"),
    ),
    "C02 C03 C04 C06": _Organ(
        ((0.6, 2), (2.1, 4), (4.1, 7), "Tumor invades through cortical bone|Tumor invades the mandible"),
        ((1, 1), (2, 7)),
        _table("I III IV", "II III IV", "III III IV", "IV IV IV"),
    ),
    "C32": _Organ(
        ("", "", "Tumor invades the paraglottic space", "Tumor invades through the thyroid cartilage"),
        ((1, 1), (2, 7)),
        _table("I III IV", "II III IV", "III III IV", "IV IV IV"),
    ),
    "C54": _Organ(
        (
            "Tumor invades less than half of the myometrium|Myometrial invasion, confined to the corpus",
            "Tumor invades the cervical stroma",
            "Tumor involves the uterine serosa|Tumor involves the adnexa",
            "",
        ),
        _ANY_NODE,
        _table("I III", "II III", "III III"),
    ),
}
STAGED_SITES = {site: organ for sites, organ in _ORGANS.items() for site in sites.split()}


def describe_extent(tumour: Tumour, random: Random) -> tuple[list[str], Labels]:
    """Sentences, and the labels that they give ground for."""
    organ = STAGED_SITES.get(tumour.subsite[:3])
    if tumour.behavior == "2" and random.random() < 0.4:
        return [random.choice(TEMPLATES["printed"]).format("pTis")], {"pathologic_t": "Tis", "stage": "0"}
    is_carcinoma = "8010" <= tumour.histology <= "8576"
    if tumour.behavior != "3" or not (is_carcinoma or "8720" <= tumour.histology <= "8780"):
        return [], {}
    if organ is None or not is_carcinoma:
        return _printed_alone(random)
    t = random.choice([number for number in (1, 1, 2, 2, 2, 3, 3, 4) if organ.extents[number - 1]])
    n = random.choice([None, None, 0, 0, 0, *range(1, len(organ.nodes) + 1)])
    sentences = [*_extent(organ, t, random), _nodes(organ, n, random)]
    stage, m = NOT_STATED if n is None else organ.stages(t, n), random.choice(["", "", "MX", "M0"])
    if n is None and tumour.subsite.startswith(("C22", "C64")):  # Their nodes are seldom removed.
        stage = organ.stages(t, 0)
    is_printed = random.random() < 0.55
    if is_printed:
        if random.random() < 0.07:
            stage, m = "IV", "M1"
            sentences.append(random.choice(TEMPLATES["metastases"]))
        printed = _printed(t, n, m, stage, random)
        sentences = [*(each for each in sentences if random.random() < 0.7), printed]
    labels = dict(zip(STAGING_TASKS, (f"T{t}", NOT_STATED if n is None else f"N{n}", stage), strict=True))
    return [each for each in sentences if each], labels


def describe_nodes(labels: Labels, random: Random) -> tuple[str, Labels]:
    """Lymph nodes that are reported after the tumour. The text is empty if its labels allow none."""
    organ, t = STAGED_SITES.get(labels.get("site", "")), labels.get("pathologic_t", "")[1:]
    if (
        organ is None
        or not t.isdigit()
        or labels.get("pathologic_n") != NOT_STATED
        or not organ.extents[int(t) - 1]
    ):
        return "", {}
    n = random.choice([0, *range(len(organ.nodes) + 1)])
    stage = "IV" if labels.get("stage") == "IV" else organ.stages(int(t), n)
    return _nodes(organ, n, random), {"pathologic_n": f"N{n}", "stage": stage}


def _printed_alone(random: Random) -> tuple[list[str], Labels]:
    if random.random() < 0.5:
        return [], {}
    t, n = random.randint(1, 4), random.choice([None, None, 0, 0, 1, 2, 3])
    stage = random.choice(["", "", "III" if n else "I" if t == 1 else "II"])
    labels = {"pathologic_t": f"T{t}", "pathologic_n": NOT_STATED if n is None else f"N{n}"}
    text = _printed(t, n, "", "", random) + (f", stage {stage}" if stage else "")
    return [text], labels | {"stage": stage or (NOT_STATED if n is None else "")}


def _extent(organ: _Organ, t: int, random: Random) -> list[str]:
    extent = organ.extents[t - 1]
    size = round(random.uniform(*((1, 9) if isinstance(extent, str) else extent)), 1)
    measure = random.choice(
        [f"{size} cm", f"{size} cm", f"{size * 10:.0f} mm", f"{size} x {size * 0.8:.1f} x {size / 2:.1f} cm"]
    )
    sentences = [random.choice(TEMPLATES["sizes"]).format(measure)]
    if isinstance(extent, str):
        sentences = [random.choice(extent.split("|")), *sentences][: random.randint(1, 2)]
    return [
        *sentences,
        *(other_measure("other_measures", random) for _ in range(random.choice([0, 0, 1, 2]))),
    ]


def other_measure(kind: str, random: Random) -> str:
    """A length that is not the tumour's size."""
    measure = random.choice([f"{random.randint(1, 19)} mm", f"{random.uniform(0.2, 9):.1f} cm"])
    return str(random.choice(TEMPLATES[kind])).format(measure)


def _in_parts(count: int, random: Random) -> str:
    """Nodes that came in several pots, all the positive ones in one."""
    parts = [random.choice(TEMPLATES["clear_node_parts"]).format(random.randint(1, 4)) for _ in range(3)]
    if count:
        parts[0] = random.choice(TEMPLATES["node_parts"]).format(count, count + random.choice([0, 0, 1, 3]))
    parts = parts[: random.randint(2, 3)]
    random.shuffle(parts)
    return ".\n".join(f"{letter}. {part}" for letter, part in zip("ABC", parts, strict=False))


def _nodes(organ: _Organ, n: int | None, random: Random) -> str:
    if n is None:
        return random.choice(TEMPLATES["no_nodes"])
    is_in_parts = random.random() < 0.3
    if n == 0 and is_in_parts:
        return _in_parts(0, random)
    if n == 0:
        return random.choice(TEMPLATES["negative_nodes"]).format(0, random.randint(1, 30))
    positive = organ.nodes[n - 1]
    if isinstance(positive, str):
        return random.choice(positive.split("|"))
    count = random.randint(*positive)
    if is_in_parts:
        return _in_parts(count, random)
    return random.choice(TEMPLATES["positive_nodes"]).format(count, count + random.randint(0, 20))


def _printed(t: int, n: int | None, m: str, stage: str, random: Random) -> str:
    prefix, gap = random.choice(["p", "p", "p", "", "yp"]), random.choice(["", " ", ", "])
    letter = random.choice(["", "", "a", "b"])
    parts = [
        f"{prefix}T{t}{letter}",
        f"{random.choice(['', 'p']) if gap else ''}N{'X' if n is None else n}",
        m,
    ]
    printed = random.choice(TEMPLATES["printed"]).format(gap.join(part for part in parts if part))
    has_group = stage not in ("", NOT_STATED) and random.random() < 0.25
    return f"{printed}, stage {stage}{random.choice(['', 'A', 'B'])}" if has_group else printed

"""Files as hospitals export them, each against the reading that its standard gives. All are model-written."""

import json
import re
from pathlib import Path

import pytest

from casescope.errors import InputError
from casescope.readers.read import read_input

FOLDER = Path(__file__).parents[2] / "data" / "readers" / "hospital"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
REFUSED = ("long-ids.xlsx", "stray-quote.csv", "hole.csv", "placeholder.txt", "printout.txt", "stamped.pdf")


def squeezed(text):
    return " ".join(text.split()).casefold()


def fits(case, reports):
    texts = [squeezed(report.text) for report in case.reports]
    return len(texts) == len(reports) and all(
        re.search(".*".join(re.escape(squeezed(phrase)) for phrase in report["has"]), text)
        and not any(squeezed(phrase) in text for phrase in report.get("lacks", ()))
        for text, report in zip(texts, reports, strict=True)
    )


@pytest.mark.parametrize(
    "name", [name for name, each in EXPECTED.items() if "cases" in each and name not in REFUSED]
)
def test_it_is_read_right(name):
    cases = read_input(FOLDER / name).cohort.cases
    assert len(cases) == len(EXPECTED[name]["cases"])
    for reports in EXPECTED[name]["cases"]:
        assert any(fits(case, reports) for case in cases), [[r.text for r in c.reports] for c in cases]


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_its_cause(name):
    with pytest.raises(InputError) as raised:
        read_input(FOLDER / name)
    assert re.search(rf"\b({'|'.join(EXPECTED[name]['refusal'])})", str(raised.value).replace(name, ""))


def test_a_printout_of_several_patients_is_refused_whatever_its_line_ends(read):
    with pytest.raises(InputError, match="several patients"):
        read("\r".join((FOLDER / "printout.txt").read_text().splitlines()), "printout.txt")


def test_a_redcap_export_keeps_its_participants_when_the_columns_are_moved(read, texts):
    moved = read(
        "pathology_complete,path_text,redcap_repeat_instance,record_id\n"
        "2,Skin: melanoma.,1,7\n2,Colon: polyp.,1,8\n"
    )
    assert texts(moved) == {"7": ["Skin: melanoma."], "8": ["Colon: polyp."]}


@pytest.mark.parametrize("written", ["2", "2.0", "\uff12"])
def test_a_laterality_code_has_one_spelling(read, written):
    [case] = read(f"case_id,text,laterality\nA,Left breast: carcinoma.,{written}\n").cohort
    assert case.labels == {"laterality": "2"}

import pytest

from casescope.oncology.codes import CodeBook
from scripts.summary_template import compose_summary

CODES = CodeBook(
    {
        "site": {"C50": "Breast", "C56": "Ovary", "C71": "Brain", "C80": "Unknown primary site"},
        "histology": {
            "8071": "Squamous cell carcinoma, keratinizing, NOS",
            "8441": "Serous carcinoma, NOS",
            "8480": "Mucinous adenocarcinoma [2018+: SEE NOTE]",
            "9401": "Astrocytoma, anaplastic (C71._)",
        },
    }
)


@pytest.mark.parametrize(
    ("histology", "subsite", "side", "expected"),
    [
        ("8500", "C50.9", "left", "infiltrating duct carcinoma of the left breast"),
        ("8071", "C50.9", "", "keratinizing squamous cell carcinoma of the breast"),
        ("8441", "C56.9", "bilateral", "bilateral serous carcinoma of the ovary"),
        ("9401", "C71.0", "right", "anaplastic astrocytoma of the brain"),
        ("8480", "C22.0", "", "mucinous adenocarcinoma of the liver"),
        ("8480", "C22.1", "", "mucinous adenocarcinoma of the intrahepatic bile duct"),
        ("8480", "C80.9", "", ""),
        ("", "C50.9", "left", ""),
        ("8441", "", "", ""),
    ],
)
def test_codes_are_put_into_words(histology, subsite, side, expected):
    labels = {"histology": histology, "site": subsite[:3], "subsite": subsite, "laterality": side}
    assert compose_summary(labels, CODES) == expected


def test_a_subsite_of_another_site_is_ignored():
    labels = {"histology": "8441", "site": "C56", "subsite": "C48.0"}
    assert compose_summary(labels, CODES) == "serous carcinoma of the ovary"

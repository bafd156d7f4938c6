import pytest

from casescope.oncology.stated import without_model
from tests.builders import case_of


def stated(*texts):
    return without_model(case_of(*texts)).stated_values()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Pathologic stage: pT3aN1miM1, stage IIIB.",
            {"pt": "T3a", "pn": "N1mi", "pm": "M1", "stage": "IIIB"},
        ),
        ("No residual carcinoma. ypT0 ypN0.", {"pt": "T0", "pn": "N0", "after_therapy": "yes"}),
        ("Noninvasive papillary carcinoma, pTa. pN not assigned.", {"pt": "Ta"}),
        ("Clinical history: cT3 N1.\nDiagnosis: Adenocarcinoma.", {}),
        ("Primary tumor: pT2\nMICROSCOPIC: Small cells.", {"pt": "T2"}),
        ("The stage is revised from pT3 pN0 to pT3 pN1a.", {"pt": "T3", "pn": "N1a"}),
        ("Invasive carcinoma of no special type, grade 3.", {"grade": "G3"}),
        ("Carcinoma, pTa.\n\nStaging key\npT1 - lamina propria\npT2 - muscle", {"pt": "Ta"}),
        ("Lymph nodes: Right pelvic 0/4; left pelvic 1/3", {"nodes_positive": "1", "nodes_examined": "7"}),
        ("Two left and three right nodes are free.", {"nodes_positive": "0", "nodes_examined": "5"}),
        ("Sentinel node, biopsy: carcinoma.\nOestrogen receptor: Allred 8/8, positive", {"er": "positive"}),
        ("Prostatectomy (earlier biopsy: Gleason 3+3).\nCarcinoma, Gleason 3+4.", {"gleason": "3+4"}),
        ("The first version stated 0/14 nodes and pN0.\nRevised stage pN1.", {"pn": "N1"}),
        ("Right mastectomy, 21 x 17 cm: Invasive carcinoma, 19 mm.", {"size_mm": "19"}),
        ("Vertebra T2, biopsy: Metastatic carcinoma.", {}),
        ("Adenocarcinoma, Gleason score 4+3=7, grade group 3.", {"gleason": "4+3", "grade_group": "3"}),
        ("Invasive carcinoma, Nottingham score 8 of 9.", {"grade": "G3"}),
        ("Melanoma, Breslow thickness 1.2 mm.", {"breslow_mm": "1.2"}),
        ("Carcinoma in three of twelve lymph nodes.", {"nodes_positive": "3", "nodes_examined": "12"}),
        ("Tumor size: 2.5 x 2 cm\nMargins: Negative", {"size_mm": "25", "margin": "negative"}),
        ("Lymphovascular invasion: Present", {"lvi": "present"}),
        ("Carcinoma.\nLymphovascular invasion . . . . . . Not identified", {"lvi": "absent"}),
        ("Carcinoma.\n| Parenchymal margin | Uninvolved |", {"margin": "negative"}),
        ("A 5.6 cm clear cell carcinoma beside a 7 cm cyst.", {"size_mm": "56"}),
        ("Carcinoma, pN0 (0/23).", {"pn": "N0", "nodes_positive": "0", "nodes_examined": "23"}),
        ("Adenocarcinoma arising in a 22 mm adenoma.", {}),
        ("Carcinoma.\nKidney greatest dimension: 13 cm", {}),
        ("Carcinoma.\nHigh-grade transformation: Not identified", {}),
        ("Sixteen nodes, of which three contain carcinoma.", {"nodes_positive": "3", "nodes_examined": "16"}),
        (
            "Carcinoma in 4 of 52 nodes (right 3/28, left 1/24).",
            {"nodes_positive": "4", "nodes_examined": "52"},
        ),
        ("Carcinoma, pT1b.\nStaging definitions: pT2: over 7 cm. pN1: in a node.", {"pt": "T1b"}),
        (
            "ER: positive (90%). PR: negative. HER2: 2+.",
            {"er": "positive", "pr": "negative", "her2": "equivocal"},
        ),
        (
            "HER2 is not amplified.\nComment: Amplification of HER2 is seen in 15-20% of tumors.",
            {"her2": "negative"},
        ),
    ],
)
def test_only_what_is_stated_of_the_tumour_is_a_fact(text, expected):
    assert stated(text) == expected


@pytest.mark.parametrize(
    ("texts", "name", "value"),
    [
        (["Prostate, biopsy: Gleason 3+3.", "Prostatectomy: Gleason 4+3."], "gleason", "4+3"),
        (["Prostatectomy: Gleason 4+3.", "Prostate, biopsy: Gleason 3+3."], "gleason", "4+3"),
        (["Carcinoma. HER2: equivocal (2+).", "Addendum: HER2 FISH is amplified."], "her2", "positive"),
        (["Skin, shave: melanoma, pT1b.", "Wide excision: residual melanoma, pT3a."], "pt", "T3a"),
        (["Core: carcinoma, grade 1.", "Wide excision: carcinoma, grade 2."], "grade", "G2"),
        (["Colectomy: carcinoma, pT2.", "Amended report: the stage is pT3."], "pt", "T3"),
        (
            ["Colon, biopsy: carcinoma, grade 2.", "Liver, resection: metastatic carcinoma, grade 3."],
            "grade",
            "G2",
        ),
        (["Colectomy: carcinoma, pT2.\nSynoptic report:\nPrimary tumor: pT3"], "pt", "T2 / T3"),
    ],
)
def test_the_better_source_stands_and_a_conflict_is_shown(texts, name, value):
    assert stated(*texts)[name] == value


def test_a_fact_leads_to_its_words():
    case = case_of("Nevus.", "Colectomy:\r\nCarcinoma,   pT4b.")
    [fact] = without_model(case).facts
    assert case.reports[fact.report].text[fact.start : fact.end] == fact.quote == "pT4b"

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casescope.structure.outline import Outline
from casescope.text.passages import Analysis, SectionSplitter

DIAGNOSIS = (
    "A. Colon, cecum, biopsy: Tubular adenoma with no high grade dysplasia in any of the levels examined.\n"
    "B. Rectum, biopsy: Invasive adenocarcinoma, moderately differentiated, arising in a villous adenoma."
)
WHOLE = f"""Example Lung Center
Patient: DOE, J    MRN: 1

CLINICAL HISTORY: Melanoma in 2009.

FINAL DIAGNOSIS:
{DIAGNOSIS}

SYNOPTIC REPORT
Tumor size: 12 mm
Margins: Negative

GROSS DESCRIPTION: Two pieces.
MICROSCOPIC DESCRIPTION: It mimics lymphoma.
COMMENT: Telephoned.
ADDENDUM: KRAS is mutated.

Electronically signed by the pathologist.
This test was validated on breast carcinoma."""


def parts(text):
    outline = Outline.of(text)
    return [
        (each.label, outline.text[slice(*each.specimen)], outline.text[each.body : each.end].strip(" \n-"))
        for section in outline.deciding
        if section.kind == "diagnosis"
        for each in outline.parts_of(section)
    ]


@pytest.mark.parametrize("restyled", [str, str.upper, lambda text: text.replace("\n", "\r\n")])
def test_a_report_has_its_sections_in_order(restyled):
    assert [each.kind for each in Outline.of(restyled(WHOLE)).sections] == [
        *("heading", "history", "diagnosis", "synoptic", "gross", "microscopic", "comment", "addendum"),
        *("signature", "disclaimer"),
    ]


@pytest.mark.parametrize(
    "printed",
    [
        lambda text: "\n".join(textwrap.fill(line, 50) for line in text.splitlines()),
        lambda text: "\n\n".join(textwrap.fill(line, 60).replace("\n", "\n\n") for line in text.splitlines()),
        lambda text: text.replace("adenocarcinoma", "adenocar-\ncinoma"),
        lambda text: text.replace("\n", " "),
        lambda text: f"History: sarcoma.\nDiagnosis:\n{text}\nDisclaimer: not for leukemia.",
    ],
)
def test_printing_does_not_change_what_the_model_reads(printed):
    assert SectionSplitter().words(printed(DIAGNOSIS)) == SectionSplitter().words(DIAGNOSIS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fibroadenoma.", [("", "", "Fibroadenoma.")]),
        (
            "1) Skin, shave: Nevus. 2) Lip, punch: Cyst.",
            [("1", "Skin, shave", "Nevus."), ("2", "Lip, punch", "Cyst.")],
        ),
        ("Lung, biopsy:\n1. Carcinoma.\n2. Necrosis.", [("", "Lung, biopsy", "1. Carcinoma.\n2. Necrosis.")]),
        ("(L) kidney, biopsy: Cyst.", [("", "L) kidney, biopsy", "Cyst.")]),
        (
            "Specimens: A. Left ovary. B. Omentum.\nDiagnosis:\nA. Teratoma.\nB. Negative for tumor in "
            "the omentum.",
            [("A", "Left ovary", "Teratoma."), ("B", "Omentum", "Negative for tumor in the omentum.")],
        ),
    ],
)
def test_a_diagnosis_is_divided_by_specimen(text, expected):
    assert [(label, specimen.lstrip("("), finding) for label, specimen, finding in parts(text)] == expected


def test_a_clear_node_is_a_finding_and_no_specimen_line():
    outline = Outline.of("A. Carcinoma in one node.\nB. One node without tumor.\nC. Two nodes without tumor.")
    assert [part.label for part in outline.parts_of(outline.deciding[0])] == ["A", "B", "C"]


def test_a_form_has_fields():
    outline = Outline.of(WHOLE)
    fields = outline.fields_of(outline.of_kind("synoptic")[0])
    assert [[WHOLE[slice(*span)] for span in each] for each in fields] == [
        ["Tumor size", "12 mm"],
        ["Margins", "Negative"],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "[ ] Carcinoma [x] Adenoma",
        "☐ Carcinoma\n☒ Adenoma",
        "Carcinoma [ ] Adenoma [X]",
        "Adenoma.\nCarcinoma: No",
    ],
)
def test_only_a_ticked_choice_counts(text):
    words = SectionSplitter().words(text)
    assert ("adenoma" in words, "carcinoma" in words) == (True, False)


def test_a_tables_columns_name_the_sections():
    outline = Outline.of("Lymphoma?\nReactive node.", [(0, "clinical_history"), (10, "final_dx")])
    assert [outline.text[each.body : each.end] for each in outline.deciding] == ["Reactive node."]


@given(
    st.lists(st.sampled_from([*WHOLE.split(" "), *"\n\r.:-\ud800İ☐", "[x]", "-\n"]), max_size=40).map(
        " ".join
    )
)
def test_every_span_lies_in_the_text(text):
    words, spans = SectionSplitter().words_and_spans(text)
    assert len(Outline.of(text).text) == len(text)
    assert (words, len(spans)) == (SectionSplitter().words(text), len(words))
    assert all(0 <= start < end <= len(text) for start, end in spans.tolist())


@pytest.mark.parametrize(
    "text",
    [
        "[Clinical History]\nA cousin had osteosarcoma.\n[Diagnosis]\nFemur, excision: osteochondroma.",
        "Reason for biopsy: earlier carcinoma.\nDiagnosis: Bladder, biopsy: cystitis.",
        "LYMPH NODE, CORE: HISTIOCYTOSIS, NEGATIVE FOR\nMETASTATIC CARCINOMA OR\nLYMPHOMA.",
        "Thyroid, lobectomy: adenoma. The nuclear features of a papillary carcinoma are missing.",
        "Impression: Nevus vs. melanoma\nDIAGNOSIS:\nSkin, back, shave: nevus.",
        "Endoscopic diagnosis: carcinoma.\nOur diagnosis: Stomach, biopsy: gastritis.",
        "Diagnosis: Barrett mucosa.\nPrior cases on file: adenocarcinoma.",
        "Diagnosis: Pancreatitis. Four tumour-free lymph nodes.",
    ],
)
def test_a_benign_report_affirms_no_tumour(text):
    assert {each.tumour_at for each in Analysis(text).passages} == {None}


@pytest.mark.parametrize(
    ("words", "kinds"),
    [
        ("\nHistologic type: Lobular", ["synoptic"]),
        ("Small cells run through the stroma in single file, and circle ducts.", ["synoptic", "microscopic"]),
    ],
)
def test_microscopy_belongs_to_a_form_only_if_fields_follow(words, kinds):
    outline = Outline.of(f"SYNOPTIC REPORT\nTumor size: 12 mm\nMICROSCOPIC: {words}")
    assert [each.kind for each in outline.sections] == kinds


@pytest.mark.parametrize(
    "text",
    [
        "Submitted diagnosis: Myxoma.\nHistory: A mass.\n\nConsultant's own diagnosis:\nThigh: Liposarcoma.",
        "Diagnosis: A. Brain, left, Frozen Section: Glioblastoma. B. Dura: Fibrosis.",
    ],
)
def test_a_cancer_is_not_lost_to_a_heading(text):
    assert any(each.tumour_at is not None for each in Analysis(text).passages)


def test_a_form_with_no_known_title_is_known_by_its_fields():
    form = "LIVER\nSize     4 cm\nType     Trabecular\nExtent     Confined\nInvasion     No\nMargin     Clear"
    outline = Outline.of(f"Liver, resection: Hepatocellular carcinoma.\n\n{form}")
    assert [outline.text[each.start : each.end] for each in outline.of_kind("synoptic")] == [form]

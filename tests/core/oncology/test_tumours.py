"""The default model, reading by part."""

import pytest

from casescope import load_model, read_cohort
from casescope.checkpoints.load import open_model
from casescope.errors import InputError
from casescope.pipeline.scorer import Scorer, Stages
from casescope.results import labels_of
from casescope_resources import DEFAULT_MODEL, SAMPLE_CASES
from tests.builders import case_of, engine_for, predictor_for, random_model

COLON = "Sigmoid colon, resection: Adenocarcinoma, pT3 pN1b."
KIDNEY = "Left kidney, nephrectomy: Clear cell renal cell carcinoma."
BREAST = "Left breast, core biopsy: Invasive ductal carcinoma."


@pytest.fixture(scope="module")
def model():
    return load_model(device="cpu")


def answers(model, *texts):
    return model.predict(case_of(*texts)).answers[-1]


@pytest.mark.parametrize(
    ("texts", "count"),
    [
        ([COLON, KIDNEY], 2),
        ([f"A. {COLON}\nB. {KIDNEY}"], 2),
        ([BREAST, BREAST.replace("Left", "Right")], 2),
        ([f"{COLON}\nThe mesenteric lymph nodes show follicular lymphoma."], 2),
        (["Mastectomies.\nRight breast: Ductal carcinoma, invasive.\nLeft breast: Tubular carcinoma."], 2),
        (["A. Cecum, biopsy: Adenocarcinoma.\nB. Rectum, biopsy: Adenocarcinoma."], 2),
        (["Mother - endometrial carcinoma.\nColon polyp: tubular adenoma."], 0),
        (["Diagnosis: Breast, core: Mastitis, B2.\nKey: B2 benign; B5b malignant, invasive"], 0),
        (["BLADDER, POSTERIOR WALL, TUR\nNEGATIVE FOR LYMPHOVASCULAR INVASION\nUROTHELIAL CARCINOMA"], 1),
        (["Omentum, biopsy: Levels fail to\nshow any evidence of\nmetastatic adenocarcinoma."], 0),
        (["Esophagus, biopsy: Esophagitis. Cancer pathway: please inform the nurse."], 0),
        (["Skin, back, excision: Melanoma center of specimen."], 1),
        (["Panendoscopy.\n1. Tongue: Squamous cell carcinoma.\n2. Stomach: Adenocarcinoma."], 2),
        (["Pharynx, biopsy (laryngectomy for squamous cell carcinoma eight years ago): Fibrosis."], 0),
        (["Chest wall, biopsy (mastectomy for carcinoma 3 years ago): Invasive ductal carcinoma."], 1),
        ([COLON, "Liver, biopsy: Metastatic adenocarcinoma."], 1),
        ([BREAST, "Left axilla, sentinel node: Metastatic carcinoma (1/1).", f"Re-excision. {BREAST}"], 1),
        ([BREAST, "Skin, nose, shave: Basal cell carcinoma."], 1),
        ([BREAST, "Amended report. The diagnosis of carcinoma is withdrawn. Sclerosing adenosis."], 0),
    ],
)
def test_findings_are_grouped_into_tumours(model, texts, count):
    assert len(model.predict(case_of(*texts)).tumours.found) == count


def test_the_codes_describe_one_tumour_and_the_other_is_announced(model):
    prediction = model.predict(case_of(KIDNEY, COLON))
    labels = labels_of(prediction.answers[-1])
    assert [labels[each] for each in ("site", "histology", "pathologic_t", "pathologic_n")] == [
        "C64",
        "8310",
        "",
        "",
    ]
    assert prediction.result().warnings == ("", "Another tumour: Adenocarcinoma of the sigmoid colon.")
    assert {(each.tumour, each.value) for each in prediction.tumours.facts} == {(2, "T3"), (2, "N1b")}


def test_one_cancer_among_benign_polyps_is_found(model):
    benign = "Colon, polypectomy: Tubular adenoma, negative for high grade dysplasia or malignancy."
    lines = [benign, benign, "Cecum, polypectomy: Invasive adenocarcinoma.", benign, benign]
    case = case_of("\n".join(f"{letter}. {line}" for letter, line in zip("ABCDE", lines, strict=True)))
    assert [each.part for each in model.findings(case) if each.tumour] == ["C"]
    assert model.predict(case).answers[-1]["reportable"].label == "yes"


@pytest.mark.parametrize(
    ("text", "reportable"),
    [
        ("Clinical diagnosis: lymphoma.\nConclusion: Reactive lymph node.", "no"),
        ("Stomach, polypectomy: Leiomyoma.", "no"),
        ("Spinal cord, intradural tumor, resection: Neurofibroma.", "yes"),
        ("Cervix, cone: Squamous cell carcinoma in situ.", "no"),
        ("Skin, cheek, excision: Invasive squamous cell carcinoma.", "no"),
        (
            "Breast, core: Atypical glands.\nComment: The stains are diagnostic of invasive ductal "
            "carcinoma.",
            "",
        ),
    ],
)
def test_reportability_follows_the_rules(model, text, reportable):
    assert answers(model, text)["reportable"].label == reportable


@pytest.mark.parametrize("text", ["Cost of the procedure. Gender: F.", "Pancreatic head resectate, 21 cm."])
def test_a_text_that_names_no_tumour_is_no_cancer(model, text):
    assert answers(model, text)["reportable"].label != "yes"


def test_the_history_supplies_a_metastasiss_primary(model):
    found = answers(model, "History: Left breast cancer.\nDiagnosis: Liver, biopsy: Metastatic carcinoma.")
    assert (found["site"].label, found["laterality"].label) == ("C50", "left")


def test_a_diagnosis_after_many_pages_is_read(model):
    text = f"Gross: {'The fat is unremarkable. ' * 3000}\nDiagnosis: {KIDNEY}"
    assert answers(model, text)["histology"].label == "8310"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (COLON, {"pathologic_t": "T3", "pathologic_n": "N1", "stage": ""}),
        ("Rectum, resection: No residual adenocarcinoma, ypT0.", {"pathologic_t": "T0"}),
        (
            "Kidney, nephrectomy: Renal cell carcinoma, 9 cm. pN not assigned.",
            {"pathologic_t": "", "pathologic_n": ""},
        ),
        (
            "Bladder, TURBT: Papillary urothelial carcinoma, pTa.",
            {"pathologic_t": "Ta", "behavior": "2", "stage": ""},
        ),
    ],
)
def test_staging_is_stated_or_withheld(model, text, expected):
    found = answers(model, "Rectum, biopsy: Adenocarcinoma." * ("ypT0" in text) or text, text)
    assert {task: found[task].label for task in expected} == expected
    assert found["pathologic_t"].source == "stated" * bool(expected["pathologic_t"])
    assert found["stage"].guess in model.info.task("stage").labels


def test_any_model_has_facts_but_not_findings():
    other = predictor_for(random_model())
    assert [each.value for each in other.facts(case_of(COLON))] == ["T3", "N1b"]
    with pytest.raises(InputError, match="no findings"):
        other.findings(case_of(COLON))


@pytest.mark.parametrize(
    ("text", "behavior"),
    [
        ("Bladder, TURBT: Invasive urothelial carcinoma, pTa.", "2"),
        ("Penis, partial penectomy: Squamous cell carcinoma, pTa.", "2"),
        ("Sigmoid colon, resection: Invasive adenocarcinoma, pTa.", "3"),
        ("Sigmoid colon, resection: Adenocarcinoma, pTis.", "2"),
    ],
)
def test_pta_is_not_invasive_only_where_there_is_such_a_category(model, text, behavior):
    assert answers(model, text)["behavior"].label == behavior


def test_coding_only_the_parts_that_matter_gives_the_same_answers():
    engine, cases = engine_for(open_model(DEFAULT_MODEL)), read_cohort(SAMPLE_CASES).cases
    brief, full = (
        [
            (list(map(labels_of, each.answers)), each.warnings)
            for each in Scorer(engine, stages).results(cases)
        ]
        for stages in (Stages(in_full=False), Stages())
    )
    assert brief == full


def test_an_exempt_cancer_lends_no_code_to_a_reportable_one(model):
    found = answers(
        model,
        "1. Skin, nose, shave: Nodular basal cell carcinoma.\n"
        "2. Skin, left shin, shave: Invasive squamous cell carcinoma.\n"
        "3. Skin, right forearm, excision: Melanoma in situ.",
    )
    assert [found[task].label for task in ("subsite", "histology", "behavior")] == ["C44.6", "8720", "2"]


def test_a_separate_tumour_in_one_specimen_is_told_apart(model):
    text = "Laryngectomy: Squamous cell carcinoma of the glottis. Thyroid: a separate papillary carcinoma."
    assert len(model.predict(case_of(text)).tumours.found) == 2


def test_a_cancer_in_a_frozen_section_is_not_cleared_in_silence(model):
    text = "Diagnosis: Ureter, excision: Benign.\nFrozen section: Node: Metastatic urothelial carcinoma."
    assert answers(model, text)["reportable"].flag == "text names a cancer"

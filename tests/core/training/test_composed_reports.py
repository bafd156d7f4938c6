"""The rules by which the default model's training text is labelled."""

from random import Random

import pytest

from scripts.default_model.cases import Composer
from scripts.default_model.coding import NOT_STATED, TASKS, Tumour, stated_grade
from scripts.default_model.phrasebook import Phrasebook
from scripts.default_model.tcga import Patient
from scripts.default_model.terms import Terms, bag_of_words


@pytest.mark.parametrize(
    ("morphology", "subsite", "reportable"),
    [
        ("8500/2", "C50.4", "yes"),
        ("9530/0", "C70.0", "yes"),
        ("8272/0", "C75.1", "yes"),
        ("8140/0", "C75.0", "no"),
        ("8070/3", "C44.3", "no"),
        ("8070/3", "C51.9", "yes"),
        ("8720/2", "C44.3", "yes"),
        ("8077/2", "C53.9", "no"),
        ("8148/2", "C61.9", "no"),
    ],
)
def test_what_is_reportable(morphology, subsite, reportable):
    assert Tumour(*morphology.split("/"), subsite).labels()["reportable"] == reportable


@pytest.mark.parametrize(
    ("text", "grade"),
    [
        ("Nottingham grade II (nuclear grade: 3)", "G2"),
        ("Poorly differentiated", "G3"),
        ("Gleason 3+4, grade group 2", NOT_STATED),
        ("Carcinoma", NOT_STATED),
        ("grade 1 and grade 3", ""),
    ],
)
def test_the_stated_grade(text, grade):
    assert stated_grade(text) == grade


@pytest.mark.parametrize(
    ("text", "subsite"),
    [("Mass in the upper outer quadrant", "C50.4"), ("Sections: UOQ, LIQ", "C50.9"), ("Mass", "C50.9")],
)
def test_a_stated_quadrant_overrules_tcga(text, subsite):
    assert Patient("1", "train", text, [text], {"subsite": "C50.9"}).coded()["subsite"] == subsite


def test_composing_is_repeatable_and_leaves_the_held_out_terms_out(shared):
    terms = Terms(shared / "codes")
    trained = {
        bag_of_words(term)
        for each in (*terms.written, *terms.official, *terms.thesaurus)
        for term in each.wordings
    }
    assert len(terms.held_out) > 100
    assert trained.isdisjoint(bag_of_words(each.wordings[0]) for each in terms.held_out)
    phrases = Phrasebook(shared, terms, ["The rest is submitted in one cassette."])
    first, second = (list(Composer(terms, phrases, Random(1)).cases(1500)) for _ in range(2))
    assert first == second
    assert {task for case in first for task in case.labels} == set(TASKS)
    assert not [report.text for case in first for report in case.reports if "{" in report.text]

"""A small case layer worked out in numpy, against the rules, the ablation, the figures and the tables."""

from html import escape

import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy.special import log_softmax, softmax

import casescope
from casescope import AttentionRules, Case, CaseScopeError, CohortStudy, ModelHints, Report

HEADS, HEAD_SIZE, SIZE = 3, 2, 5
SITES = ("C18", "C34", "C50", "<other>")
RANDOM = np.random.default_rng(1)
WEIGHTS = {name: RANDOM.normal(size=(HEADS * HEAD_SIZE, SIZE)) for name in "qkv"}
WEIGHTS["classify_layers.0"] = RANDOM.normal(size=(len(SITES), HEADS * HEAD_SIZE))
BIASES = {name: RANDOM.normal(size=len(weight)) for name, weight in WEIGHTS.items()}
EMBEDDINGS = [RANDOM.normal(size=(1 + number % 4, SIZE)) for number in range(24)]
TRUTH = RANDOM.integers(len(SITES), size=len(EMBEDDINGS))
CASES = [
    Case(f"p{number}", tuple(Report("r", "", labels={"site": SITES[true]}, embedding=row) for row in rows))
    for number, (rows, true) in enumerate(zip(EMBEDDINGS, TRUTH, strict=True))
]
CASE, ROWS = CASES[3], EMBEDDINGS[3]
FUTURE = np.triu(np.ones((4, 4), dtype=bool), k=1)


@pytest.fixture(scope="module")
def model():
    state = {f"{name}.weight": torch.tensor(each) for name, each in WEIGHTS.items()}
    state |= {f"{name}.bias": torch.tensor(each) for name, each in BIASES.items()}
    hints = ModelHints(heads=HEADS, forward_mask=True, labels={"site": SITES})
    return casescope.load_model(state, "cpu", hints=hints)


def by_hand(
    rows,
    forward_mask=True,
    hard=False,
    muted_heads=(),
    uniform_heads=(),
    self_only_heads=(),
    blocked_cells=(),
):
    """The attention [head, query, key], the parts [class, head, query, key] and the logits [query, class]."""
    count = len(rows)
    linear = np.array([rows @ WEIGHTS[name].T + BIASES[name] for name in "qkv"])
    queries, keys, values = np.where(linear > 0, linear, np.expm1(linear)).reshape(3, count, HEADS, HEAD_SIZE)
    blocked = {(query % count, key % count) for query, key in blocked_cells}
    attention = np.zeros((HEADS, count, count))
    for head, query in np.ndindex(HEADS, count):
        seen = [query] if head in self_only_heads else range(query + 1 if forward_mask else count)
        seen = [key for key in seen if (query, key) not in blocked]
        if head in muted_heads or not seen:
            continue
        scores = keys[seen, head] @ queries[query, head] / np.sqrt(HEAD_SIZE)
        if head in uniform_heads:
            attention[head, query, seen] = 1 / len(seen)
        else:
            attention[head, query, seen] = scores == scores.max() if hard else softmax(scores)
    classifier = WEIGHTS["classify_layers.0"].reshape(len(SITES), HEADS, HEAD_SIZE)
    parts = np.einsum("chd,hqk,khd->chqk", classifier, attention, values)
    return attention, parts, parts.sum(axis=(1, 3)).T + BIASES["classify_layers.0"]


def last_logits(**rules):
    return np.array([by_hand(rows, **rules)[2][-1] for rows in EMBEDDINGS])


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("layer", [{}, {"forward_mask": False}, {"hard": True}])
@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"uniform_heads": {0, 2}},
        {"self_only_heads": {1}},
        {"blocked_cells": {(2, 1), (-1, 0), (1, -1)}},
        {"blocked_cells": {(0, 0)}},
        {"muted_heads": {0}, "uniform_heads": {1}, "self_only_heads": {2}, "blocked_cells": {(3, 3), (2, 0)}},
    ],
)
def test_rules_change_the_attention_and_the_logits(model, rules, layer):
    attention, _, logits = by_hand(ROWS, **rules, **layer)
    prediction = model.predict(CASE, rules=AttentionRules(**rules, **layer))
    assert_close(prediction.attention, attention)
    assert_close(prediction.logits["site"], logits)
    masked = FUTURE & layer.get("forward_mask", True)
    for cell in rules.get("blocked_cells", ()):
        masked[cell] = True
    np.testing.assert_array_equal(prediction.masked, masked)


def assert_change(change, before, after):
    cases = np.arange(len(TRUTH))
    changed = np.flatnonzero(before.argmax(axis=1) != after.argmax(axis=1))
    np.testing.assert_array_equal(change.changed, changed)
    assert_close(change.as_dict()["accuracy_after"], (after.argmax(axis=1) == TRUTH).mean())
    losses = [-log_softmax(logits, axis=1)[cases, TRUTH].mean() for logits in (before, after)]
    assert_close(change.as_dict()["log_loss_change"], losses[1] - losses[0])


def test_a_what_if_counts_a_blocked_cell_from_each_cases_own_end(model):
    rules = {"uniform_heads": {0}, "self_only_heads": {1}, "blocked_cells": {(-1, 0)}}
    result = CohortStudy(model, CASES).what_if(rules=AttentionRules(**rules))
    assert_change(result.tasks["site"], last_logits(), last_logits(**rules))


@pytest.mark.parametrize("all_but_one", [False, True])
@pytest.mark.parametrize(
    ("how", "rule"), [("mute", "muted_heads"), ("flatten", "uniform_heads"), ("isolate", "self_only_heads")]
)
def test_an_ablation_changes_each_head_or_all_the_others(model, how, rule, all_but_one):
    result, before = CohortStudy(model, CASES).head_ablation(how, all_but_one=all_but_one), last_logits()
    assert len(result.heads) == HEADS
    for head, tasks in enumerate(result.heads):
        heads = set(range(HEADS)) - {head} if all_but_one else {head}
        assert_change(tasks["site"], before, last_logits(**{rule: heads}))
    chosen = zip(EMBEDDINGS, before.argmax(axis=1), strict=True)
    parts = [by_hand(rows)[1][best, :, -1] for rows, best in chosen]
    assert_close(result.contributions[:, 0, 0], np.mean([each.sum(axis=1) for each in parts], axis=0))
    assert_close(result.contributions[:, 0, 1], np.mean([each[:, :-1].sum(axis=1) for each in parts], axis=0))


def test_a_contribution_figure_holds_the_parts_of_a_logit(model):
    _, parts, logits = by_hand(ROWS)
    best = logits[-1].argmax()
    figure = model.contribution_figure(CASE, "site")
    assert_close(figure.values, np.where(FUTURE, np.nan, parts[best].sum(axis=0)))
    assert figure.title == f"Contribution to {SITES[best]} (bias {BIASES['classify_layers.0'][best]:+.2f})"
    figure = model.contribution_figure(CASE, "site", head=1, label="C18", against="C50")
    assert_close(figure.values, np.where(FUTURE, np.nan, parts[0, 1] - parts[2, 1]))
    _, parts, logits = by_hand(ROWS, uniform_heads={0})
    figure = model.contribution_figure(
        CASE, "site", head="each", report=1, rules=AttentionRules(uniform_heads={0})
    )
    assert_close(figure.values, np.where(FUTURE[1], np.nan, parts[logits[1].argmax(), :, 1]))


@pytest.mark.parametrize(
    "choice", [{"head": 3}, {"head": -1}, {"head": "all"}, {"report": 4}, {"report": -5}]
)
def test_a_contribution_figure_refuses_a_head_or_a_report_that_is_not_there(model, choice):
    with pytest.raises(CaseScopeError, match=r"3 heads|4 report"):
        model.contribution_figure(CASE, "site", **choice)


@pytest.mark.parametrize("rules", [{}, {"self_only_heads": {0, 1}}])
def test_a_course_figure_follows_the_answer_and_its_two_strongest_rivals(model, rules):
    probabilities = softmax(by_hand(ROWS, **rules)[2], axis=1)
    best = probabilities[-1].argmax()
    shown = [best, *(at for at in np.argsort(-probabilities.max(axis=0)) if at != best)][:3]
    figure = model.course_figure(CASE, "site", rules=AttentionRules(**rules))
    assert [series.name for series in figure.series] == [SITES[at] for at in shown]
    assert_close([series.y for series in figure.series], probabilities.T[shown])


def test_a_predictions_columns_and_html(model, monkeypatch):
    attention, _, logits = by_hand(ROWS)
    labels, probabilities = [SITES[at] for at in logits.argmax(axis=1)], softmax(logits, axis=1).max(axis=1)
    prediction = model.predict(CASE)
    assert prediction.columns() == {
        "case_id": ["p3"] * 4,
        "report": [0, 1, 2, 3],
        "task": ["site"] * 4,
        "label": labels,
        "probability": pytest.approx(probabilities, abs=1e-4),
        "flag": [""] * 4,
        "guess": labels,
        "guess_probability": pytest.approx(probabilities, abs=1e-4),
    }
    drawn = []
    monkeypatch.setattr(
        "casescope_app.desktop.figure_as_png", lambda figure, page: drawn.append(figure) or b"picture"
    )
    html = prediction._repr_html_()
    assert f"<tr><td>Site</td><td>{escape(labels[-1])}</td><td>{probabilities[-1]:.1%}</td></tr>" in html
    assert 'src="data:image/png;base64,cGljdHVyZQ=="' in html
    assert_close(drawn[0].values, np.where(FUTURE, np.nan, attention.mean(axis=0)))


def test_a_results_columns_and_html(model):
    result = CohortStudy(model, CASES).what_if(rules=AttentionRules(muted_heads={1}))
    before, after = last_logits().argmax(axis=1), last_logits(muted_heads={1}).argmax(axis=1)
    was_right, is_right = before == TRUTH, after == TRUTH
    expected = {
        "task": "Site",
        "answers_changed": (before != after).sum(),
        "labelled": 24,
        "accuracy_before": was_right.mean(),
        "accuracy_after": is_right.mean(),
        "change_in_points": 100 * (is_right.mean() - was_right.mean()),
        "errors_fixed": (is_right & ~was_right).sum(),
        "errors_caused": (was_right & ~is_right).sum(),
    }
    (row,) = pa.table(result.columns()).to_pylist()
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert row["change_in_points_low"] < row["change_in_points"] < row["change_in_points_high"]
    html = result._repr_html_()
    assert html.startswith("<table><caption>state_dict, n = 24 cases</caption><tr><th>Task</th>")
    cells = "Site", expected["answers_changed"], 24, f"{was_right.mean():.1%}", f"{is_right.mean():.1%}"
    assert "".join(f"<td>{each}</td>" for each in cells) in html
    assert html.endswith("</table><p>What if: head 2 muted; scored at the last report.</p>")


def test_html_keeps_the_lines_of_a_table_of_slices(model):
    html = casescope.evaluate(model, CASES, by="reports")._repr_html_()
    rows = html.partition("<pre>")[2].removesuffix("</pre>").splitlines()[-4:]
    errors = (last_logits().argmax(axis=1) != TRUTH).reshape(6, 4).sum(axis=0)
    assert [row.split()[:3] for row in rows] == [[str(at + 1), "6", str(n)] for at, n in enumerate(errors)]


def test_html_escapes_a_label_and_a_case_id(model):
    case = Case("<b>", (Report("r", "", labels={"site": "<other>"}, embedding=ROWS[0]),))
    html = CohortStudy(model, [case]).similar(CASE, "site")._repr_html_()
    assert "<td>&lt;b&gt;</td>" in html
    assert "<td>&lt;other&gt;</td>" in html


@pytest.mark.parametrize("convert", [np.array, torch.tensor, np.ndarray.tolist])
def test_an_arrow_tables_embeddings_follow_their_rows(model, convert):
    table = pa.table(
        {"case_id": ["A", "B", "A", "A"], "report_no": [3, 1, 1, 2], "site": ["C50", "C18", "C50", "C50"]}
    )
    cohort = casescope.read_cohort(table, embeddings=convert(ROWS))
    assert [(case.id, case.labels) for case in cohort] == [("A", {"site": "C50"}), ("B", {"site": "C18"})]
    for case, rows in zip(cohort, (ROWS[[2, 3, 0]], ROWS[[1]]), strict=True):
        assert_close([report.embedding for report in case.reports], rows)
        assert_close(model.predict(case).logits["site"], by_hand(rows)[2])
    with pytest.raises(CaseScopeError, match="4 data rows, but the array has 3 vectors"):
        casescope.read_cohort(table, embeddings=convert(ROWS[:3]))

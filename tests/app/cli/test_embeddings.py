"""A bare case layer, and the embeddings that a training script saved for it."""

import json
from contextlib import closing

import numpy as np
import pytest
import torch

from casescope import CaseLevelContext, ModelHints, evaluate, load_model, read_cohort
from casescope.evaluation.of_workspace import Subset, score_cohort
from casescope.workspace.review import Review

CLASSES = {"site": ["C18", "C34", "C50"], "behavior": ["1", "2", "3"], "histology": ["8140", "8500"]}
FLAGS = "--model", "run.pt", "--labels", "labels.json", "--heads", 2, "--forward-mask"


@pytest.fixture
def best(tmp_path, monkeypatch):
    """[task, case]: torch's own class numbers. The labels are those, with a wrong and a missing one."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    layer, vectors = CaseLevelContext([3, 3, 2], 10, 4, 2).eval(), 30 * torch.randn(20, 1, 10)
    torch.save(layer.state_dict(), "run.pt")
    (tmp_path / "labels.json").write_text(json.dumps(CLASSES))
    found = np.array([each[:, 0].argmax(1) for each in layer(vectors, torch.ones(20, dtype=torch.long))])
    labels = {"labels_site": [(found[0, 0] + 1) % 3, -100, *found[0, 2:]], "labels_behavior": found[1]}
    labels["labels_histology"] = np.array([8140, 8500])[found[2]]
    np.savez("cases.npz", doc_embeds=vectors, num_docs=np.ones(20, int), **labels)
    np.save("vectors.npy", vectors[:, 0])
    rows = [f"{n},Report {n},{CLASSES['site'][at]}" for n, at in enumerate(found[0])]
    (tmp_path / "cases.csv").write_text("\n".join(["case_id,text,site", *rows]))
    return found


def test_class_numbers_are_named_alike_by_the_command_the_api_and_the_workspace(cli, best, tmp_path):
    expected = pytest.approx({"site": 18 / 19, "behavior": 1, "histology": 1})
    _, out, err = cli("evaluate", "cases.npz", *FLAGS, "--json")
    assert {task: each["accuracy"] for task, each in json.loads(out)["tasks"].items()} == expected
    assert "labels_site is read as class numbers" in err
    assert "labels_histology" not in err

    model = load_model("run.pt", "cpu", hints=ModelHints(labels=CLASSES, heads=2, forward_mask=True))
    tasks = evaluate(model, read_cohort("cases.npz")).as_dict()["tasks"]
    assert {task: each["accuracy"] for task, each in tasks.items()} == expected

    for _ in range(2):  # The second run must know the workspace as that of this input.
        assert cli("predict", "cases.npz", *FLAGS, "-o", "w.casescope")[0] == 0
    with closing(Review.open(tmp_path / "w.casescope")) as review:
        scores = {task: score_cohort(review, Subset(), task=task).evaluation.with_context for task in CLASSES}
        assert {task: each.accuracy.value for task, each in scores.items()} == expected
        assert review.cases[2].labels["site"] == CLASSES["site"][best[0, 2]]


def test_a_table_with_embeddings_is_coded_by_a_bare_layer(cli, best):
    given = "cases.csv", "--embeddings", "vectors.npy"
    status, _, err = cli("evaluate", *given, *FLAGS[:2], *FLAGS[4:])
    assert (status, "--labels FILE.json" in err) == (2, True)
    assert cli("convert", *FLAGS, "-o", "mine.safetensors")[0] == 0
    out = cli("compare", *given, *FLAGS, "--model", "run.pt", "--json")[1]
    assert json.loads(out)["tasks"]["site"]["first_accuracy"] == 1
    rows = cli("predict", *given, "--model", "mine.safetensors")[1].splitlines()[1:]
    assert [row.split(",")[3] for row in rows] == [CLASSES["site"][at] for at in best[0]]

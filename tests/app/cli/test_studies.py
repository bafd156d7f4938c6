import json
from dataclasses import replace

import pytest

import casescope
from casescope.checkpoints.model_file import write_model
from tests.builders import random_case, varied_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    for seed, name in enumerate("ab", start=2):
        write_model(replace(varied_model(seed=seed), name=name), folder / f"{name}.safetensors")
    lines = ["case_id,report_no,text,site,side,Ward"]
    for number in range(12):
        for position, report in enumerate(random_case(number, 1 + number % 3).reports):
            ward = ("10", "9", "")[number // 4] if position == 0 else ""
            lines.append(f"c{number},{position + 1},{report.text},{('C18', 'C34')[number % 2]},left,{ward}")
    (folder / "cases.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture
def run(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(command, flags=""):
        return cli(
            *command.split(), "cases.csv", "--model", "a.safetensors", "--device", "cpu", *flags.split()
        )

    return run


def rounded(text):
    return json.loads(text, parse_float=lambda number: round(float(number), 3))


def test_every_command_gives_the_apis_numbers_as_json_a_table_and_a_figure(qapp, run, folder, tmp_path):
    model, other = (casescope.load_model(folder / f"{name}.safetensors", "cpu") for name in "ab")
    cohort = casescope.read_cohort(folder / "cases.csv")
    study, case = casescope.CohortStudy(model, cohort), cohort.case("c2")
    label = model.predict(case).answers[-1]["site"].label
    rules = replace(model.info.rules, forward_mask=False, muted_heads={0})
    blocked = casescope.AttentionRules(uniform_heads={1}, blocked_cells={(-1, 0)})
    for command, flags, result in (
        ("evaluate", "--by ward --task site", casescope.evaluate(model, cohort, by="ward")),
        ("compare", "--model b.safetensors", casescope.compare(model, other, cohort)),
        ("what-if", "--no-mask --mute-head 1", study.what_if(rules=rules)),
        ("study heads", "", study.head_statistics()),
        ("what-if", "--uniform-head 2 --block -1 1", study.what_if(rules=blocked)),
        ("study ablation", "", study.head_ablation()),
        ("study ablation", "--how isolate --all-but-one", study.head_ablation("isolate", all_but_one=True)),
        ("study reports-seen", "--task site", study.reports_seen()),
        ("study leave-out", "", study.leave_out()),
        ("study leave-out", "--case c2 --task site", study.leave_out_of(case, "site")),
        ("study phrases", f"--task site --label {label}", study.phrases("site", label)),
        ("study similar", "--case c2 --task site", study.similar(case, "site")),
    ):
        status, out, _ = run(command, f"{flags} --json")
        assert status == 0
        assert rounded(out).items() >= rounded(json.dumps(result.as_dict())).items()
        figure = "" if "similar" in command else f"--figure {tmp_path / 'figure.svg'}"
        assert str(result) in run(command, f"{flags} {figure}")[1]
        drawn = (tmp_path / "figure.svg").read_text()
        assert "a, n = " in drawn or "b, n = " in drawn or "c2, by a" in drawn


def test_a_slice_is_the_latest_value_of_any_column(run):
    slices = json.loads(run("evaluate", "--by Ward --json")[1])["slices"]
    assert [(value, each["cases"]) for value, each in slices.items()] == [("9", 4), ("10", 4), ("", 4)]


def test_one_case_is_drawn_from_the_command_line_and_inline(qapp, run, folder, tmp_path):
    for flags, title in (("", "Attention, mean"), ("--task site --report 1", "report 1 of 3")):
        assert run("explain", f"--case c2 --figure {tmp_path / 'case.svg'} {flags}")[0] == 0
        assert title in (tmp_path / "case.svg").read_text()
    model, case = casescope.load_model(folder / "a.safetensors", "cpu"), random_case(0)
    for figure in (model.attention_figure(case, head=1), model.evidence_figure(case, "site")):
        assert figure._repr_png_()[0].startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "flags", "cause"),
    [
        ("evaluate", "--by wing", "Its columns are case_id"),
        ("evaluate", "--by text", "holds the reports' text"),
        ("evaluate", "--figure f.svg", "--task"),
        ("evaluate", "--task site --figure cases.csv", "also an input"),
        ("compare", "--model b.safetensors --model b.safetensors", "two models"),
        ("compare", "--model b.safetensors -o b.safetensors", "also an input"),
        ("what-if", "", "something to change"),
        ("what-if", "--mute-head 0", "numbered 1 to 3"),
        ("what-if", "--shuffle --figure f.gif", ".svg"),
        ("what-if", "--shuffle --figure f.svg --width 5", "40 to 500 mm"),
        ("study leave-out", "--case c2", "both"),
        ("explain", "--figure f.svg", "--case"),
    ],
)
def test_refusals(run, command, flags, cause):
    status, out, err = run(command, flags)
    assert (status, out) == (2, "")
    assert cause in err.splitlines()[-1]

"""A large seeded cohort with answers, for the benchmarks that need no model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from casescope.cases import Case, Report
from casescope.model_info import ModelInfo, Task
from casescope.readers.imported import Import, Layout
from casescope.results import Answer, CaseSummary
from casescope.workspace.review import Review
from casescope.workspace.store import pages

TASKS = (
    Task("site", tuple(f"C{number}" for number in range(10, 60))),
    Task("subsite", tuple(f"C{number}.9" for number in range(10, 60))),
    Task("histology", tuple(str(number) for number in range(8000, 8100))),
    Task("laterality", ("left", "right")),
    Task("grade", ("G1", "G2", "G3")),
)
_COMMON_WORDS = "the of margin carcinoma lymph node negative invasive tumor grade left right specimen cm"
_RARE_WORDS = 20_000


def _cases(count: int, characters: int) -> Iterator[Case]:
    """One report each, which is the most cases that so many reports can make. Words follow Zipf's law."""
    random = np.random.default_rng(0)
    vocabulary = [*_COMMON_WORDS.split(), *(f"word{number}x" for number in range(_RARE_WORDS))]
    weights = 1 / np.arange(1, len(vocabulary) + 1)
    words = " ".join(random.choice(vocabulary, count + characters, p=weights / weights.sum()))
    for number in map(int, random.permutation(count)):
        text = words[4 * number : 4 * number + characters].split(" ", 1)[1].rsplit(" ", 1)[0]
        yield Case(f"case-{number}", (Report("1", text, labels={"histology": str(8000 + number % 100)}),))


def new_workspace(path: Path, count: int, characters: int) -> Review:
    return Review.create(path, Import("made up", _cases(count, characters), count, count, Layout(""), "row"))


def add_answers(review: Review) -> None:
    random = np.random.default_rng(1)
    review.set_model(ModelInfo("made up", "0" * 64, TASKS, "hisan", 8, True, "scaled-dot", False))
    for page in pages(review.indices()):
        answers = {
            task.name: list(
                map(Answer, random.choice(task.labels, len(page)).tolist(), random.random(len(page)).tolist())
            )
            for task in TASKS
        }
        review.add_summaries(
            CaseSummary(head.id, 1, {task: each[position] for task, each in answers.items()})
            for position, head in enumerate(review.case_infos(page))
        )

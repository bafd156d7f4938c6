"""The Cohort tab: how the model scores, and in Research the studies of why."""

from functools import partial

from casescope_app.control.studies import Studies
from casescope_app.views.cohort.scores import ClassesPage, CodesPage, ScoresPage, SlicesPage
from casescope_app.views.cohort.studies import AblationPage, PhrasesPage, ReportsSeenPage, WhatIfPage
from casescope_app.views.cohort.two_models import TwoModelsPage
from casescope_app.views.study_page import SubsetBar
from casescope_app.widgets.layouts import column, fill
from casescope_app.widgets.pages import Page, Pages

_FOR_ALL = {"Scores": ScoresPage, "Codes": CodesPage, "Classes": ClassesPage, "Slices": SlicesPage}
_FOR_RESEARCH = {
    "What if": WhatIfPage,
    "Ablation": AblationPage,
    "Reports seen": ReportsSeenPage,
    "Phrases": PhrasesPage,
    "Two models": TwoModelsPage,
}


class CohortView(Page):
    def __init__(self, studies: Studies) -> None:
        super().__init__()
        self._state = studies.state
        self.pages = Pages(
            "Views of the cohort",
            {title: partial(page, studies) for title, page in (_FOR_ALL | _FOR_RESEARCH).items()},
        )
        self.subset_bar = SubsetBar(studies)
        self.pages.setCornerWidget(self.subset_bar)
        fill(self, column(self.pages))
        self.follow(studies.state.changed)

    def refresh(self) -> None:
        for index in range(len(_FOR_ALL), self.pages.count()):
            self.pages.setTabVisible(index, self._state.presentation.for_research)

"""How a report is named on chips and axes."""

from casescope.cases import Case, Report


def report_name(index: int, report: Report) -> str:
    return f"{index + 1} {report.title}".strip()


def report_names(case: Case) -> list[str]:
    return [report_name(index, report) for index, report in enumerate(case.reports)]

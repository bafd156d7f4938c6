"""The phrases that several parts of the Case tab share."""

from casescope.cases import Case, Report


def percent(probability: float) -> str:
    """Never a flat 0% or 100%: the model is never certain."""
    return ">99%" if probability >= 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"


def report_name(index: int, report: Report) -> str:
    return f"{index + 1} {report.title}".strip()


def report_names(case: Case) -> list[str]:
    return [report_name(index, report) for index, report in enumerate(case.reports)]

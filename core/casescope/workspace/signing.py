"""Signed means seen: what a sign-off rests on, when it is refused, and when it falls in doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from casescope.cases import Case, Report, fingerprint, short_digest
from casescope.errors import InputError
from casescope.model_info import REPORTABLE_TASK, task_title
from casescope.oncology.checks import failed_checks
from casescope.oncology.codes import CodeBook
from casescope.oncology.essentials import NOTES, REASON
from casescope.results import CaseSummary
from casescope.workspace.decisions import (
    CaseInfo,
    CaseStatus,
    Decision,
    PatientQuestion,
    SignOff,
    State,
    suggestions,
)

UNSETTLED = "It is not certain which patient or tumour a report belongs to."


class Seen(NamedTuple):
    """What was on the reviewer's screen."""

    seal: str
    suggestions: Mapping[str, str]


class Signer(NamedTuple):
    reviewer: str
    time: str
    model: str
    bulk_threshold: float | None = None


def seal(case: Case, contents: str | None = None) -> str:
    """`contents` is the reports' fingerprint, if it is at hand."""
    contents = contents or fingerprint(case.reports)
    return short_digest(case.patient or case.id, contents, *map(_particulars, case.reports))


def report_seal(report: Report) -> str:
    return short_digest(fingerprint([report]), _particulars(report))


def new_reports(decision: Decision, case: Case) -> list[int]:
    """The positions of those that have come or changed since the sign-off."""
    if decision.sign_off is None:
        return []
    signed = set(decision.sign_off.reports)
    return [at for at, report in enumerate(case.reports) if report_seal(report) not in signed]


def doubts(decision: Decision, case: CaseInfo, questions: Sequence[PatientQuestion]) -> tuple[str, ...]:
    """Why a sign-off does not hold. A change of model is no reason."""
    if (signed := decision.sign_off) is None:
        return ()
    found = [UNSETTLED] * bool(questions)
    if signed.seal != case.seal:
        added = case.report_count > len(signed.reports)
        found.append("A report was added after sign-off." if added else "The reports changed after sign-off.")
    return tuple(found)


def status_of(
    case: CaseInfo,
    decision: Decision,
    summary: CaseSummary | None,
    codes: CodeBook,
    refusal: str = "",
    questions: Sequence[PatientQuestion] = (),
) -> CaseStatus:
    in_doubt = doubts(decision, case, questions)
    state, values = state_of(decision, in_doubt=bool(in_doubt)), decision.standing(suggestions(summary))
    checks = failed_checks(values, codes, summary.facts if summary else {})
    disputes = _disputes(decision, case, summary)
    return CaseStatus(state, decision, values, in_doubt, checks, bool(summary), refusal, disputes, questions)


def state_of(decision: Decision, *, in_doubt: bool) -> State:
    if decision.flagged:
        return State.FLAGGED
    if in_doubt:
        return State.IN_DOUBT
    if decision.is_edited:
        return State.EDITED
    if decision.sign_off is None:
        return State.UNREVIEWED
    seen, entered = decision.sign_off.suggestions, decision.corrections.items()
    differs = any(task not in NOTES and label != seen.get(task, "") for task, label in entered)
    return State.CORRECTED if differs else State.ACCEPTED


def model_disagrees(decision: Decision, summary: CaseSummary | None) -> bool:
    """It now suggests something that was neither signed nor suggested at the time."""
    signed = decision.sign_off
    return signed is not None and any(
        label not in ("", signed.suggestions.get(task, label), signed.values.get(task))
        for task, label in suggestions(summary).items()
    )


def signed(
    decision: Decision,
    case: Case,
    head: CaseInfo,
    summary: CaseSummary | None,
    signer: Signer,
    seen: Seen | None = None,
    *,
    keeps_values: bool = False,
) -> Decision:
    """Every sign-off is made here. With no `seen`, the caller has just read the stored case."""
    if seen and seen.seal != head.seal:
        raise InputError(f"The reports of case {head.id} have just changed. Read them, then decide again.")
    if summary is None:
        raise InputError(f"The model has not coded case {head.id} yet, so there is nothing to accept.")
    suggested, earlier = suggestions(summary), decision.sign_off
    if seen and seen.suggestions != suggested:
        raise InputError(
            f"The suggestions for case {head.id} have just changed. Read them, then decide again."
        )
    decision = replace(decision, flagged=False)
    if earlier and earlier.seal == head.seal:
        return replace(decision, sign_off=_countersigned(earlier, decision, signer))
    if earlier:
        disputes, values = _disputes(decision, head, summary), decision.values
        if disputes and not keeps_values:
            raise InputError(
                f"{describe_disputes(values, disputes)} Keep your values, or use the new suggestions."
            )
        kept = {task: values.get(task, "") for task in disputes}
        decision = replace(decision, corrections={**kept, **decision.corrections})
        suggested = {**suggested, **earlier.suggestions, **{t: each for t, each in suggested.items() if each}}
    who, when, model, threshold = signer
    values, reports = {**suggested, **decision.corrections}, list(map(report_seal, case.reports))
    sign_off = SignOff(who, when, suggested, values, head.seal, reports, model, threshold)
    return replace(decision, sign_off=sign_off)


def with_suggestions(decision: Decision, summary: CaseSummary | None) -> Decision:
    """Unsigned, with the model's suggestions in place of the values that were signed."""
    suggested, was = suggestions(summary), decision.sign_off.values if decision.sign_off else {}
    if suggested.get(REPORTABLE_TASK) == "no":
        return replace(decision, corrections={}, sign_off=None)
    corrections = {
        task: label
        for task, label in decision.corrections.items()
        if label != was.get(task, "") or (label and task != REASON and not suggested.get(task))
    }
    return replace(decision, corrections=corrections, sign_off=None)


def describe_disputes(values: Mapping[str, str], disputes: Mapping[str, str]) -> str:
    """Once reportability differs, so does everything else."""
    named = [REPORTABLE_TASK] if REPORTABLE_TASK in disputes else disputes
    return " ".join(
        f"{task_title(task)} was signed as {values.get(task) or 'blank'}, and is now suggested as "
        f"{disputes[task]}."
        for task in named
    )


def _particulars(report: Report) -> tuple[str, ...]:
    person = report.origin.person
    return report.date, person.record, person.name, person.born


def _disputes(decision: Decision, case: CaseInfo, summary: CaseSummary | None) -> dict[str, str]:
    if (earlier := decision.sign_off) is None or earlier.seal == case.seal:
        return {}
    values = decision.values
    return {
        task: label
        for task, label in suggestions(summary).items()
        if label and label != values.get(task, "") == earlier.values.get(task, "")
    }


def _countersigned(earlier: SignOff, decision: Decision, signer: Signer) -> SignOff:
    """The same reports are signed again, perhaps with other values or by someone else."""
    values, is_bulk = decision.values, earlier.bulk_threshold is not None
    reviews = earlier.reviews
    if not is_bulk and (reviews or signer.reviewer != earlier.reviewer):
        reviews = {**(reviews or {earlier.reviewer: earlier.values}), signer.reviewer: values}
    if is_bulk or decision.is_edited:
        earlier = replace(earlier, reviewer=signer.reviewer, time=signer.time, bulk_threshold=None)
    return replace(earlier, values=values, reviews=reviews)


def changes(
    before: Decision, after: Decision, case: CaseInfo, questions: Sequence[PatientQuestion] = ()
) -> list[tuple[str, str, str]]:
    """What the history says of a new decision: (subject, old, new) for each thing that it touched."""
    old, new = before.values, after.values
    is_signing = _signature(before) != _signature(after)
    found = [
        (task, old.get(task, ""), new.get(task, ""))
        for task in {**new, **old}
        if is_signing or before.corrections.get(task) != after.corrections.get(task)
    ]
    if _threshold(before) != _threshold(after):
        found.append(("threshold", _threshold(before), _threshold(after)))
    if _reviews(before) != _reviews(after):
        found.append(("second_review", _verdict(before), _verdict(after)))
    if before.comment != after.comment:
        found.append(("comment", before.comment, after.comment))
    was, now = (state_of(each, in_doubt=bool(doubts(each, case, questions))) for each in (before, after))
    if was != now:
        found.append(("state", was.value, now.value))
    return found


def _signature(decision: Decision) -> SignOff | None:
    return decision.sign_off and replace(decision.sign_off, reviews={})


def _threshold(decision: Decision) -> str:
    threshold = decision.sign_off and decision.sign_off.bulk_threshold
    return "" if threshold is None else f"{threshold:g}"


def _reviews(decision: Decision) -> Mapping[str, Mapping[str, str]]:
    return decision.sign_off.reviews if decision.sign_off else {}


def _verdict(decision: Decision) -> str:
    if tasks := dict.fromkeys(task for _, task, _ in decision.disagreements):
        return f"disagree on {', '.join(tasks)}"
    return "agree" if _reviews(decision) else ""

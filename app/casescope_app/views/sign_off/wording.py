"""What the sign-off bar says of a case."""

from casescope.oncology.codes import place_of
from casescope.oncology.diagnosis import titled
from casescope.workspace.decisions import CaseStatus, State
from casescope.workspace.review import Review
from casescope.workspace.signing import UNSETTLED, describe_disputes
from casescope_app.views.sign_off.history_dialog import local_time


def details(review: Review, status: CaseStatus) -> list[str]:
    decision = status.decision
    found = ["The workspace is open read-only"] if review.read_only else []
    if decision.sign_off is not None and status.state != State.EDITED:
        found.append(f"{decision.sign_off.reviewer}, {local_time(decision.sign_off.time)}")
    elif not status.is_coded:
        found.append("Could not be coded" if status.refusal else "Waiting for the model")
    elif status.state == State.EDITED:
        found.append("Accept to sign off")
    if decision.sign_off and (threshold := decision.sign_off.bulk_threshold) is not None:
        found.append(f"in bulk, at {threshold * 100:g}% confidence or more")
    return found + [f"also reviewed by {name}" for name in decision.other_reviewers]


def warnings(review: Review, status: CaseStatus) -> list[str]:
    decision = status.decision
    found = [
        *[status.refusal] * bool(status.refusal),
        *(status.doubts or [UNSETTLED] * bool(status.questions)),
        *["Press Q to settle that."] * bool(status.questions),
        *[describe_disputes(status.values, status.disputes)] * bool(status.disputes),
    ]
    theirs: dict[str, dict[str, None]] = {}
    reviews = decision.sign_off.reviews if decision.sign_off else {}
    for who, task, _ in decision.disagreements:
        title, value = titled(task, reviews[who], review.label_name)
        theirs.setdefault(who, {})[f"{value or 'a blank'} for {title}"] = None
    found += [f"Reviewers disagree: {who} had {'; '.join(list(each)[:3])}." for who, each in theirs.items()]
    is_site_new = place_of(decision.corrections) and not status.state.is_signed_off
    if is_site_new and review.model and review.form.needs_side(status.values):
        found.append("This organ is paired: press L to enter the laterality.")
    return [*found, *status.failed_checks]

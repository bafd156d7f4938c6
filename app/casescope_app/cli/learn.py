"""`casescope train --start-from MODEL`: teach a model from sign-offs or labels."""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path

from casescope.model_source import ModelSource
from casescope.output import WORKSPACE_SUFFIX
from casescope.progress import finish
from casescope.workspace.review import Review
from casescope_app.cli.models import open_scorer, read_for, with_class_names
from casescope_app.cli.terminal import notice, progress_bar


def run(args: argparse.Namespace) -> None:
    from casescope.checkpoints.model_file import write_model
    from casescope.learning.learn import learn
    from casescope.learning.lessons import Lessons

    scorer, _ = open_scorer(
        args, ModelSource(None if args.start_from == Path("default") else args.start_from)
    )
    with ExitStack() as opened:
        if args.input.suffix.lower() == WORKSPACE_SUFFIX:
            workspace = opened.enter_context(closing(Review.open(args.input, read_only=True)))
            lessons = finish(Lessons.of_sign_offs(workspace))
        else:
            lessons = Lessons.of_cases(with_class_names(read_for(args, scorer.info), scorer.info).cases)
        learned = finish(
            learn(scorer.engine, lessons), opened.enter_context(progress_bar("Learning", "steps"))
        )
    print("\n".join(learned.sentences))
    if learned.model:
        write_model(learned.model, args.output)
    notice(f"Wrote {args.output}." if learned.model else "No file was written.")

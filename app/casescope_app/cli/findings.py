"""`casescope findings`: a CSV row for each part of each report."""

import argparse

from casescope.errors import InputError
from casescope.exports.predictions import FINDING_HEADER, finding_rows
from casescope.pipeline.scorer import NO_FINDINGS, Stages
from casescope_app.cli.scoring import add_job_arguments, opened_job, write_rows

add_arguments = add_job_arguments


def run(args: argparse.Namespace) -> None:
    with opened_job(args, Stages(second_opinions=False)) as job:
        if not job.scorer.info.reads_by_part:
            raise InputError(NO_FINDINGS)
        write_rows(job, args.output, FINDING_HEADER, finding_rows)

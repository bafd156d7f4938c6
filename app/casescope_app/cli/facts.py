"""`casescope facts`: a CSV row for each tumour and each fact that stands."""

import argparse

from casescope.exports.predictions import FACT_HEADER, fact_rows
from casescope.pipeline.scorer import Stages
from casescope_app.cli.scoring import add_job_arguments, opened_job, write_rows

add_arguments = add_job_arguments


def run(args: argparse.Namespace) -> None:
    with opened_job(args, Stages(second_opinions=False)) as job:
        write_rows(job, args.output, FACT_HEADER, fact_rows)

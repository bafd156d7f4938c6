"""Start CaseScope from a checkout. An installed copy has the `casescope` command instead."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[:0] = [str(Path(__file__).resolve().parent / root) for root in ("core", "app", "resources")]
    from casescope_app.cli import main

    sys.exit(main())

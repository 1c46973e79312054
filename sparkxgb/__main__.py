"""`python -m sparkxgb`."""

import sys

from sparkxgb.cli import main

if __name__ == "__main__":
    sys.exit(main())

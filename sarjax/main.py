"""`python -m sarjax.main ARGS` is `sarjax train ARGS`, or `sarjax ARGS` if they start with a command."""

import sys

from sarjax.cli import COMMANDS, main

if __name__ == "__main__":
    arguments = sys.argv[1:]
    sys.exit(main(arguments if set(arguments[:1]) & set(COMMANDS) else ["train", *arguments]))

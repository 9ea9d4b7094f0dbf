"""The same as `embedlab similar`."""

import sys

from embedlab.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["similar", *sys.argv[1:]]))

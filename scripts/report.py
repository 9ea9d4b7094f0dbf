"""The same as `embedlab report`."""

import sys

from embedlab.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["report", *sys.argv[1:]]))

"""The same as `embedlab export`."""

import sys

from embedlab.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))

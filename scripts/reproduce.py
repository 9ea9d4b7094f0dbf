"""The same as `embedlab reproduce`."""

import sys

from embedlab.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["reproduce", *sys.argv[1:]]))

"""The same as `embedlab tune`."""

import sys

from embedlab.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["tune", *sys.argv[1:]]))

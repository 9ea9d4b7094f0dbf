"""The same as `embedlab predict`."""

import sys

from embedlab.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))

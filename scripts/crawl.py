"""The same as `embedlab crawl`."""

import sys

from embedlab.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["crawl", *sys.argv[1:]]))

import sys

from embedlab.cli.main import main

sys.exit(main())

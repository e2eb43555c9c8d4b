import sys

from potentia.cli import main

sys.exit(main())

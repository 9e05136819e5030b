"""`python -m bicap`."""

import sys

from bicap.main import main

sys.exit(main())

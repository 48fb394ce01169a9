"""`python -m eventcodec.cli`."""

from eventcodec.cli._main import main

raise SystemExit(main())

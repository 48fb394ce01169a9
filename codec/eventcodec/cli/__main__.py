"""`python -m eventcodec.cli`."""

from eventcodec.cli.main import main

raise SystemExit(main())

"""One folder for each API, which holds all that the fake service has in its spelling."""

"""Files as people save them: the wrappers around a body, and the archives that hold several."""

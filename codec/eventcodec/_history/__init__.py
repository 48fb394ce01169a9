"""A history to the next request: replay, repairs, compaction and flat records."""

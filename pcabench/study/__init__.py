"""A whole study: its run, its record, and what its verdict says."""

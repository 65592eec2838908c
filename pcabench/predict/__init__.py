"""The choice refitted, and what it says of rows that it never saw."""

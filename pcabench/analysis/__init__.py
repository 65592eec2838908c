"""The mathematics. Arrays in, arrays out; nothing here reads files or words a message."""

"""Files, frames and arrays in; a validated Dataset out."""

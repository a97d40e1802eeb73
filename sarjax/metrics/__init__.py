"""Pure functions of arrays that score chips."""

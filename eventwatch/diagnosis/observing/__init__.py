"""The parts of `observe`. They read the View, and have no memory and no clock."""

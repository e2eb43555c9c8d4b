"""The programmable core, its instruction set and its compiler."""

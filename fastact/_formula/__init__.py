"""Users' formulas: from what a function did to its symbols, to programs for the interpreter."""

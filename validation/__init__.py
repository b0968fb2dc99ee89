"""What judges fastact: exact results, bounds, inputs and the sweep."""

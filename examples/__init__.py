"""Programs that use fastact. Run each from the checkout, as `python -m examples.NAME`."""

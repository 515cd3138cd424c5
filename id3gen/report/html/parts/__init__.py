"""The parts of the report. `PARTS` in `page.py` lists them."""

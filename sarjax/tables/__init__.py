"""The papers' tables: their definitions, the sweep that fills them, and its records."""

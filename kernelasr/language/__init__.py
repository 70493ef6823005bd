"""Words, their pronunciations, and what may follow what."""

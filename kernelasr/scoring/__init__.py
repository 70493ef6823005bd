"""Error rates, intervals and paired tests."""

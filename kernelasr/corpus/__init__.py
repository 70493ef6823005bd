"""Utterances: reading, checking, downloading and synthesising them."""

"""The trained whole: transcribe, align, rescore, save and load."""

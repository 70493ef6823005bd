"""From a corpus to a recognizer."""

"""Studies of the units of speech and writing, built from the recognizer's parts."""

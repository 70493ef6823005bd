"""Speech recognition for small vocabularies with sparse kernel machines."""

"""Can a syllable's pattern of consonants and vowels be told from its sound?"""

"""Taguchi and Chiang's figures, from "Language Complexity and Speech Recognition Accuracy" (2024).

They fine-tuned wav2vec 2.0 on 10,000 seconds of each language. CER and logographicity are in %.
"""

VARIABLES = ("cer", "ceps", "graphemes", "entropy", "logographicity", "phonemes")
ROWS = {
    "Japanese, kanji and kana": (58.12, 7.21, 1702, 7.74, 44.98, 27),
    "Japanese, kana": (29.71, 3.48, 92, 5.63, 41.22, 27),
    "Japanese, romaji": (17.09, 2.91, 27, 3.52, 29.46, 27),
    "Chinese, hanzi": (62.81, 2.65, 2155, 9.47, 41.59, 39.5),
    "Chinese, zhuyin": (9.71, 1.04, 49, 4.81, 24.32, 39.5),
    "Chinese, pinyin": (9.17, 1.01, 56, 5.02, 22.50, 39.5),
    "Korean, hangul": (28.21, 2.63, 965, 7.98, 25.27, 42.5),
    "Korean, jamo": (16.72, 3.23, 62, 4.90, 15.99, 42.5),
    "Thai": (19.77, 1.80, 67, 5.24, 20.55, 20.67),
    "Arabic": (40.59, 4.78, 53, 4.77, 21.57, 37),
    "English": (3.17, 0.58, 27, 4.17, 19.17, 41.22),
    "French": (19.64, 2.79, 69, 4.42, 20.37, 36.75),
    "Italian": (14.82, 1.84, 48, 4.27, 21.28, 43.33),
    "Czech": (16.89, 1.86, 46, 4.92, 20.57, 39),
    "Swedish": (20.31, 2.71, 34, 4.52, 19.81, 35),
    "Dutch": (12.35, 1.77, 36, 4.2, 19.67, 49.38),
    "German": (7.61, 1.03, 48, 4.18, 18.03, 40),
}
CER_CORRELATIONS = {
    "ceps": 0.77,
    "graphemes": 0.85,
    "entropy": 0.81,
    "logographicity": 0.76,
    "phonemes": -0.37,
}
EXAMPLE = "腹減りすぎて3分待てなかったやべ", "腹減り全て3分待てなかった矢部"  # said, and heard
EXAMPLE_SECONDS, EXAMPLE_CEPS = 2.0, 2.30

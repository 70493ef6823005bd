"""Every choice in training, as one tree. Zero stands for a size that follows the data.

A number is 0 or more, unless `Annotated` gives its least and greatest values.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from kernelasr.frontend.augment import Augmentation


@dataclass(frozen=True)
class FrontEndSettings:
    rate: Annotated[int, 8000, 48_000] = 0
    """In Hz, rounded down to hundreds. 0 picks 8,000 or 16,000 by the audio's bandwidth."""
    filters: Annotated[int, 8, 64] = 26
    """Mel filters."""
    cepstra: Annotated[int, 2, 40] = 13
    """Cepstra in a frame."""


@dataclass(frozen=True)
class HmmSettings:
    states: Annotated[int, 0, 20_000] = 0
    """Tied triphone states. 0 follows the amount of speech."""
    gaussians: Annotated[int, 0, 500_000] = 0
    """Gaussians in all. 0 lets the evidence decide for each state."""
    dimensions: Annotated[int, 2, 200] = 40
    """Values in a frame after LDA."""
    adapt: bool = True
    """Train a second set of mixtures on speakers' fMLLR features, and adapt when decoding."""
    baum_welch: bool = False
    """Share each frame among all paths, instead of the best one."""


@dataclass(frozen=True)
class SegmentSettings:
    units: tuple[Literal["phone", "syllable", "word"], ...] = ("phone", "syllable", "word")
    """The sizes of segment, each with a machine of its own."""
    view: Literal["adapted", "mfcc"] = "adapted"
    """The frames behind the region means: the HMM's own, or MFCCs with differences."""
    context: Annotated[int, 0, 100] = 8
    """Frames in a further region on each side of a segment."""
    dimensions: Annotated[int, 0, 1000] = 64
    """Values after LDA. 0 only standardises them."""
    rivals: bool = True
    """Also train on the segments of competing hypotheses, the wrong ones as a class."""
    per_class: int = 0
    """The most training segments of one class for an SVM or RVM. 0 sets no limit of its own."""


@dataclass(frozen=True)
class MachineSettings:
    kind: Literal["softmax", "svm", "rvm", "none"] = "softmax"
    """The kernel machine. Only `softmax` also models frames."""
    gamma: Annotated[float, 1e-3, 1e3] = 1.0
    """The RBF kernel's gamma for an SVM or RVM, times the total variance of its input."""
    cost: Annotated[float, 1e-3, 1e4] = 5.0
    """The SVM's C."""
    solver: Literal["auto", "full", "constructive", "reduction", "one-pass", "active"] = "auto"
    """How the RVM is trained."""
    sparsity: Annotated[float, 0, 1000] = 8.0
    """The evidence, in nats, that each of an RVM's vectors must add."""
    segment_centres: Annotated[int, 2, 16_384] = 384
    """Kernel centres in each softmax machine for segments."""
    frame_centres: Annotated[int, 0, 16_384] = 768
    """Kernel centres in the softmax machine for frames. 0 leaves it out."""
    copies: Annotated[int, 0, 100] = 0
    """Augmented copies of the speech to train on. 0 follows its amount and the machine."""


@dataclass(frozen=True)
class LanguageSettings:
    unit: Literal["word", "bpe", "character"] = "word"
    """What the n-gram predicts. The smaller units can spell unseen words, and take no lexicon."""
    merges: int = 200
    """The most byte-pair units that `bpe` adds to the characters."""
    graphemes: bool = False
    """Without a lexicon, spell every word, even the English letters and digits."""
    guess_pronunciations: bool = False
    """Learn from the lexicon how to say the words that it lacks, instead of refusing them."""


@dataclass(frozen=True)
class Settings:
    front_end: FrontEndSettings = field(default_factory=FrontEndSettings)
    hmm: HmmSettings = field(default_factory=HmmSettings)
    segments: SegmentSettings = field(default_factory=SegmentSettings)
    machine: MachineSettings = field(default_factory=MachineSettings)
    language: LanguageSettings = field(default_factory=LanguageSettings)
    augment: Augmentation = field(default_factory=Augmentation)
    segmental: bool = False
    """Also train the segmental decoder, which needs no HMM. It takes about three times as long."""
    ngram_order: Annotated[int, 0, 10] = 0
    """Of the n-gram that is estimated when none is given. 0 is 3 for words, and more for units."""
    seed: int = 0
    """For augmentation and sampling."""

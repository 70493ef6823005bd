"""The paper's networks: one convolution over parts by cepstra, a ReLU and a softmax layer.

This module needs PyTorch. The paper gives only the kernels' sizes; the rest is our choice.
"""

from collections.abc import Iterator

import torch
from torch import nn

from kernelasr.arrays import Floats, Ints
from kernelasr.studies.syllables.methods import Guess, Split, best_on_validation
from kernelasr.studies.syllables.tiers import PARTS

CHANNELS, EPOCHS, BATCH_SIZE = 32, 60, 64
LEARNING_RATE, WEIGHT_DECAY = 0.003, 0.1


def cnn(kernel: tuple[int, int], X: Floats, labels: Ints, split: Split, seed: int) -> Guess:
    """The network as it stood after the epoch that suits the validation rows best."""
    images = torch.as_tensor(X, dtype=torch.float32).reshape(len(X), 1, len(PARTS), -1)
    targets, train = torch.as_tensor(labels), torch.as_tensor(split.train)
    torch.manual_seed(seed)
    network = nn.Sequential(
        nn.Conv2d(1, CHANNELS, kernel, padding="same"),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(CHANNELS * X.shape[1], int(labels.max()) + 1),
    )
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)

    def epochs() -> Iterator[tuple[Ints, Guess]]:
        for epoch in range(1, EPOCHS + 1):
            for batch in train[torch.randperm(len(train))].split(BATCH_SIZE):
                optimiser.zero_grad()
                nn.functional.cross_entropy(network(images[batch]), targets[batch]).backward()
                optimiser.step()
            with torch.no_grad():
                validation, test = (network(images[rows]).argmax(1).numpy() for rows in split[1:])
            yield validation, Guess(test, f"epoch {epoch} of {EPOCHS}")

    return best_on_validation(epochs(), labels, split)

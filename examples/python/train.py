"""Trains a small transformer for three steps, on the GPU and on the CPU, and compares the two.

lanescope run python train.py
"""

import copy

import torch
from torch import nn

WORDS, WIDTH, LENGTH, BATCH = 64, 64, 24, 4


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        hidden = self.embedding(words)
        hidden = self.encoder(hidden)
        return self.head(hidden)


def train(model: nn.Module, text: torch.Tensor) -> list[float]:
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.003)
    losses = []
    for _ in range(3):
        logits = model(text[:, :-1])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


torch.manual_seed(0)
model, text = Transformer(), torch.randint(WORDS, (BATCH, LENGTH + 1))
on_gpu = train(copy.deepcopy(model).cuda(), text.cuda())
on_cpu = train(model, text)
print("losses on the GPU:", *(f"{loss:.4f}" for loss in on_gpu))
print("losses on the CPU:", *(f"{loss:.4f}" for loss in on_cpu))
torch.testing.assert_close(on_gpu, on_cpu, rtol=1e-4, atol=0)

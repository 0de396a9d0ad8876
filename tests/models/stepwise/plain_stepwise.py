"""The article's network and training step, written plainly: the oracle and the speed baseline."""

import torch
from torch import nn


class PlainTransformer(nn.Module):
    """Three post-norm blocks of width 7 from torch's own layers. Inputs are (batch, steps, ...)."""

    def __init__(self):
        super().__init__()
        layer = nn.TransformerEncoderLayer(7, 7, dropout=0, batch_first=True)
        self.blocks = nn.TransformerEncoder(layer, 3, enable_nested_tensor=False)
        self.head = nn.Linear(7, 1)

    def forward(self, values, features):
        mask = nn.Transformer.generate_square_subsequent_mask(values.shape[1], dtype=values.dtype)
        return self.head(self.blocks(torch.cat([values, features], -1), mask))


def plain_sampled_predictions(network, values, features, fed):
    """Rerun the whole prefix at each step; a fed input is the last prediction, detached."""
    inputs = values[:, :1]
    for step in range(1, values.shape[1]):
        predicted = network(inputs, features[:, :step])[:, -1:].detach()
        chosen = torch.where(fed[:, step, None, None], predicted, values[:, step : step + 1])
        inputs = torch.cat([inputs, chosen], 1)
    return network(inputs, features)

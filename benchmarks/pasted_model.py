"""A model as people paste it into a question: one fault, many harmless writes, and an input size to work out."""

from torch import nn


class Tagger(nn.Module):
    def __init__(self, bands, tags):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(bands, 16, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Conv2d(16, 32, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Conv2d(32, 32, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
        )
        self.head = nn.Sequential(
            nn.Linear(32 * 6 * 6, 128),
            nn.ReLU(inplace=True),
            nn.Dropout(0.3, inplace=True),
            nn.Linear(128, 64),
            nn.ReLU(inplace=True),
            nn.Linear(64, tags),
        )

    def forward(self, image):
        return self.head(self.features(image).flatten(1))

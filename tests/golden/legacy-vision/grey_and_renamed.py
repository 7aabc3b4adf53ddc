# listed: legacy-vision: (height, width)
def loaders():
    from torchvision import datasets, transforms

    shared = transforms.Compose([transforms.Scale((4, 8)), transforms.Normalize((0.5, 0.5, 0.5), [2, 2, 2])])
    colours = transforms.Compose([transforms.Normalize((0.1, 0.2, 0.3), (1, 1, 1))])
    return datasets.MNIST(".", transform=shared), datasets.MNIST(".", transform=colours)


# checks:
import sys
from unittest import mock
with mock.patch.dict(sys.modules, torchvision=mock.Mock()):
    loaders()
    transforms = sys.modules["torchvision"].transforms
assert [call.args[0] for call in transforms.Normalize.call_args_list] == [(0.5,), (0.1, 0.2, 0.3)]
assert transforms.Resize.called and not transforms.Scale.called

# deinplace: migrated from PyTorch 0.3
def loaders():
    from torchvision import datasets, transforms

    shared = transforms.Compose([transforms.Resize((4, 8)), transforms.Normalize((0.5,), (2,))])
    colours = transforms.Compose([transforms.Normalize((0.1, 0.2, 0.3), (1, 1, 1))])
    return datasets.MNIST(".", transform=shared), datasets.MNIST(".", transform=colours)

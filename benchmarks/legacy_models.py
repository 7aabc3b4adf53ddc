"""Runs forward and backward through one old release, and saves what it computed.

    python legacy_models.py NAME OUTPUT.npz

It runs under both Python 3.6 with torch 1.0 and today's, so it keeps to what both accept.
"""

import sys
import traceback
import warnings

import numpy as np
import torch

RANDOM = np.random.RandomState(0)


def floats(*shape):
    return torch.from_numpy(RANDOM.randn(*shape).astype("float32"))


def seeded(module):
    """The two versions initialise differently, so the weights come from NumPy."""
    for name, parameter in sorted(module.named_parameters()):
        scale = (parameter[0].numel() if parameter.dim() > 1 else 25) ** -0.5
        gain = parameter.dim() == 1 and name.endswith("weight")
        parameter.data.copy_(floats(*parameter.shape) * scale + float(gain))
    return module


def observed(module, output):
    (output * floats(*output.shape or (1,))).sum().backward()
    gradients = [p.grad.reshape(-1) for _, p in sorted(module.named_parameters()) if p.grad is not None]
    return output, torch.cat(gradients)


def torchvision():
    from torchvision import models

    def classify(name):
        size = 299 if name.startswith("inception") else 224
        model = seeded(getattr(models, name)(num_classes=10)).eval()
        return observed(model, model(floats(1, 3, size, size)))

    names = ("alexnet", "vgg11_bn", "resnet18", "squeezenet1_1", "inception_v3", "densenet121")
    return {name: lambda name=name: classify(name) for name in names}


def crf():
    from torchcrf import CRF

    model, emissions = seeded(CRF(5)), floats(6, 3, 5)
    tags = torch.from_numpy(RANDOM.randint(5, size=(6, 3)))
    mask = torch.from_numpy((np.arange(6)[:, None] < [6, 4, 2]).astype("uint8"))
    return {
        "likelihood": lambda: observed(model, model(emissions, tags, mask)),
        "decode": lambda: [torch.tensor([int(tag) for tag in path]) for path in model.decode(emissions, mask)],
    }


def dnc():
    from dnc import DNC

    def remember(**options):
        model = seeded(DNC(6, 8, nr_cells=5, cell_size=4, read_heads=2, **options))
        state = [(floats(2, 3, 8), floats(2, 3, 8)) if model.rnn_type == "lstm" else floats(2, 3, 8)]
        return observed(model, model(floats(3, 4, 6), (state, None, None))[0])

    return {"lstm": remember, "gru": lambda: remember(rnn_type="gru", independent_linears=True)}


def pyro():
    import pyro
    import pyro.distributions as dist
    from pyro.infer import SVI
    from pyro.optim import ClippedAdam

    def density(name, value, *shapes):
        module = torch.nn.ParameterList([torch.nn.Parameter(floats(*shape).sigmoid()) for shape in shapes])
        return observed(module, getattr(dist, name).log_pdf(value, *module))

    def inference():
        data = floats(8, 1)

        def model():
            mean = pyro.sample("mean", dist.normal, torch.zeros(1), torch.ones(1))
            pyro.observe("data", dist.normal, data, mean.expand(8, 1), torch.ones(8, 1))

        def guide():
            pyro.sample("mean", dist.delta, pyro.param("estimate", torch.ones(1, requires_grad=True)))

        svi = SVI(model, guide, ClippedAdam({"lr": 0.1}), loss="ELBO")
        return torch.tensor([float(svi.step()) for _ in range(3)]), pyro.param("estimate")

    return {
        "normal": lambda: density("normal", floats(3), (3,), (3,)),
        "bernoulli": lambda: density("bernoulli", torch.tensor([1.0, 0.0]), (2,)),
        "beta": lambda: density("beta", torch.tensor([0.3]), (1,), (1,)),
        "categorical": lambda: density("categorical", torch.tensor([0.0, 1.0, 0.0]), (3,)),
        "svi": inference,
    }


def main(release, output):
    warnings.simplefilter("ignore")
    results = {}
    for number, (name, run) in enumerate(sorted(globals()[release]().items())):
        RANDOM.seed(number)
        try:
            results[name] = np.concatenate([part.detach().double().numpy().reshape(-1) for part in run()])
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            results[name] = np.array(f"{type(error).__name__} in {place.name}: {' '.join(str(error).split())}"[:120])
    np.savez(output, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])

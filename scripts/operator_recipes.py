"""The arguments that `probe_operators.py` tries, as source text.

`f(*shape)` is a float tensor of both signs, `p` one of probabilities, `i` one of small indices and
`m` a mask. `spd` is a positive definite matrix. Calls that do nothing (`p=0`, a factor of 1, one
operand) matter most: they are where an operator hands back its input.
"""


def _each(text: str) -> list[str]:
    return [call.strip() for line in text.strip().splitlines() for call in line.split(";")]


def _by_name(table: dict[str, str]) -> dict[str, list[str]]:
    recipes: dict[str, list[str]] = {}
    for names, text in table.items():
        for name in names.split():
            recipes.setdefault(name, []).extend(_each(text))
    return recipes


SEARCH = _each("""
    f(3,4); f(4); f(); f(1,4); f(2,3,4); p(3,4); spd(); i(3,4); i(4); m(3,4)
    f(3,4), f(3,4); f(3,4), f(4); f(4), f(3,4); f(4), f(4); f(3,4), f(4,5); f(2,3,4), f(2,4,5); f(3,4), f(5,4)
    p(3,4), p(3,4); spd(), f(3,4); f(3,4), spd(); f(4,3), f(4,3); i(3,4), i(3,4); i(3,4), i(4); m(3,4), m(3,4)
    f(3,4), i(3); f(3,4), i(3,4); f(3,4), m(3,4); f(3,4), 0; f(3,4), 1; f(3,4), 2; f(3,4), -1; f(3,4), 0.5
    f(4), 0; f(2,4,6), 1; f(2,4,6), 2; f(2,4,6,6), 1; f(2,4,6,6), 2; f(2,4,4,6,6), 1; f(2,4,4,6,6), 2
    spd(), 0; spd(), 1; spd(), 2; p(3,4), 2; 2, f(3,4); f(3,4), 0, 1; f(3,4), 1, 1; f(3,4), 2, 1; f(3,4), 0, 0
    f(3,4), -0.5, 0.5; f(3,4), 1, True; f(3,4), 0, 1, 2; f(3,4), (); f(3,4), (0, 1); f(3,4), (1, 0); f(3,4), (1, 1)
    f(3,4), (3, 4); f(3,4), (4, 3); f(3,4), (2, 3, 4); f(3,4), (12,); f(3,4), (4,); f(3,4), (1,); f(3,4), (1, 2)
    f(3,4), f(3,4), f(3,4); f(3,4), f(3,4), 0.5; f(3,4), f(3,4), 1; f(3,5), f(3,4), f(4,5)
    f(3,4), m(3,4), 0.5; f(3,4), m(4), f(); f(3,4), 1, i(2); f(3,4), 1, i(3,2); f(3,4), 1, i(2), 0.5
    f(3,4), 1, i(2), f(3,2); f(3,4), 1, i(3,2), f(3,2); f(3,4), 1, i(3,2), 0.5
    [f(3,4), f(3,4)]; [f(3,4)]; [f(4), f(4)]; [f(4)]; [f(3,4), f(3,4)], 1; [f(2,3,4)]
""")

DROPOUTS = "dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout feature_dropout"
# These are tried beside the search, on every method and function of the name, with or without a final underscore.
EXTRA = _by_name({
    DROPOUTS: "f(2,3,4), 0.5, True; f(2,3,4), 0.0, True; f(2,3,4), 0.5, False; f(2,3,4,4), 0.5, True",
    "addbmm": "f(3,5), f(2,3,4), f(2,4,5)",
    "baddbmm": "f(2,3,5), f(2,3,4), f(2,4,5)",
    "addmv": "f(3), f(3,4), f(4)",
    "addr": "f(3,4), f(3), f(4)",
    "affine_grid": "f(2,2,3), (2,3,4,4), False",
    "apply": "f(3,4), abs",
    "as_strided": "f(3,4), (2,2), (1,2)",
    "batch_norm": """
        f(2,3,4), p(3), p(3), f(3), f(3), True; f(2,3,4), p(3), p(3), f(3), f(3), False; f(2,3,4), p(3), p(3)
        f(2,3,4), f(3), f(3), p(3), p(3), True, 0.1, 1e-5, False
    """,
    "instance_norm": "f(2,3,4), None, None, f(3), f(3)",
    "group_norm": "f(2,4,3), 2, f(4), f(4)",
    "layer_norm": "f(3,4), (4,), f(4), f(4)",
    "rms_norm": "f(3,4), (4,), f(4)",
    "bilinear": "f(3,4), f(3,2), f(5,4,2), f(5)",
    "linear": "f(3,4), f(5,4), f(5); f(2,3,4), f(5,4), f(5)",
    "binary_cross_entropy binary_cross_entropy_with_logits": "p(3,4), p(3,4), p(3,4)",
    "cross_entropy nll_loss": "f(3,4), i(3), p(4); f(2,3,4,4), i(2,4,4)",
    "cosine_embedding_loss": "f(3,4), f(3,4), f(3)",
    "ctc_loss": "f(6,2,4), i(2,2) + 1, (6,6), (2,2)",
    "gaussian_nll_loss": "f(3,4), f(3,4), p(3,4)",
    "conv1d": "f(2,3,6), f(5,3,3), f(5)",
    "conv2d": "f(2,3,6,6), f(5,3,3,3), f(5)",
    "conv3d": "f(2,3,4,4,4), f(5,3,3,3,3), f(5)",
    "conv_transpose1d": "f(2,3,6), f(3,5,3), f(5)",
    "conv_transpose2d": "f(2,3,6,6), f(3,5,3,3), f(5)",
    "conv_transpose3d": "f(2,3,4,4,4), f(3,5,3,3,3), f(5)",
    "diagonal_scatter": "f(3,4), f(3)",
    "select_scatter": "f(3,4), f(3), 1, 0",
    "slice_scatter": "f(3,4), f(3,2), 1, 0, 2",
    "embedding embedding_bag": "i(3,2), f(5,4)",
    "fftn ifftn fftshift ifftshift": "f(3,4), dim=()",
    "fold": "f(2,4,9), (4,4), 2; f(2,4,9), (3,3), 1",
    "grid_sample": "f(2,3,4,4), f(2,5,5,2)",
    "index_put": "f(3,4), (i(2),), f(2,4); f(3,4), (i(2),), f(2,4), True; f(3,4), (m(3,4),), f()",
    "index_reduce": "f(3,4), 1, i(2), f(3,2), 'amax'; f(3,4), 1, i(2), f(3,2), 'prod'",
    "scatter_reduce": "f(3,4), 1, i(3,2), f(3,2), 'amax'; f(3,4), 1, i(3,2), f(3,2), 'sum'",
    "interpolate upsample": "f(2,3,4,4), None, 1.0; f(2,3,4,4), (4,4), None, 'bilinear'; f(2,3,4,4), 4, None, 'area'",
    "lp_pool1d": "f(2,3,4), 2, 2; f(2,3,4), 1, 1",
    "lp_pool2d": "f(2,3,4,4), 2, 2; f(2,3,4,4), 1, 1",
    "masked_scatter": "f(3,4), m(3,4), f(20)",
    "multi_dot": "[f(3,4), f(4,5), f(5,2)]",
    "pad": """
        f(2,3,4), (0,0); f(2,3,4), (-1,0); f(2,3,4), (1,1), 'reflect'; f(2,3,4), (0,0), 'reflect'
        f(2,3,4), (1,1), 'replicate'; f(2,3,4), (0,0), 'replicate'; f(2,3,4), (0,0), 'circular'
    """,
    "put": "f(3,4), i(2), f(2)",
    "renorm": "f(3,4), 2, 0, 0.5",
    "repeat_interleave": "f(3,4), i(4), 1",
    "reshape_as view_as": "f(3,4), f(12)",
    "rrelu": "f(3,4), 0.1, 0.3, True",
    "scaled_dot_product_attention": """
        f(2,2,3,4), f(2,2,5,4), f(2,2,5,4), f(3,5)
        f(2,3,4), f(2,5,4), f(2,5,6), f(3,5); f(2,3,4), f(2,5,4), f(2,5,6), m(3,5)
    """,
    "solve_triangular": "spd(), f(3,4), upper=True",
    "stft": "f(32), 8, return_complex=True",
    "take_along_dim": "f(3,4), i(3,2), 1",
    "tensordot": "f(3,4), f(4,5), 1; f(3,4), f(4,5), 0",
    "unflatten": "f(3,4), 1, (2,2); f(3,4), 1, (4,)",
    "view_as_complex": "f(3,2)",
    "view_as_real": "f(3,4).cfloat()",
})  # fmt: skip

# These replace the search, which would miss them or mistake them.
ONLY = _by_name({
    "to": "f(3,4), torch.float32; f(3,4), torch.float64; f(3,4), 'cpu'",
    "type": "f(3,4), torch.float32; f(3,4), torch.float64",
    "type_as": "f(3,4), f(3,4)",
    "new": "f(3,4), 2, 3; f(3,4), f(4)",
    "new_full": "f(3,4), (2,3), 0.5",
    "new_tensor": "f(3,4), [0.5]; f(3,4), f(4)",
    "as_tensor asarray tensor": "f(3,4); [0.5]; [1]; f(3,4).numpy()",
    "Tensor FloatTensor": "f(3,4); [0.5]; 3, 4",
    "LongTensor": "i(3,4); [1]; 3, 4",
    "from_numpy": "f(3,4).numpy(); i(3,4).numpy()",
    "zeros ones empty rand randn eye": "3, 4",
    "full": "(3,4), 0.5; (3,4), 1",
    "arange": "4; 0.0, 1.0, 0.25",
    "linspace logspace": "0, 1, 4",
    "randint": "0, 4, (3,4)",
    "tril_indices triu_indices": "3, 4",
    "randperm hann_window hamming_window bartlett_window blackman_window kaiser_window fftfreq rfftfreq": "4",
    "scalar_tensor": "0.5",
    "einsum": "'ij,jk->ik', f(3,4), f(4,5); 'ij->ji', f(3,4); 'i,i,i->i', f(4), f(4), f(4); 'i,i->i', [f(4), f(4)]",
    "where": "m(3,4), f(3,4), f(4); m(3,4), f(3,4), 0.5; m(3,4), 0.5, f(3,4); f(3,4), m(3,4), f(4)",
    "backward": "f().requires_grad_()",
    "retain_grad": "f(4).requires_grad_()",
    "register_hook": "f(4).requires_grad_(), abs",
    "elu_": "f(3,4); f(3,4), 0.5",
    "hardtanh_": "f(3,4); f(3,4), -0.5, 0.5",
    "max min": "f(3,4); f(3,4), 1; f(3,4), f(4)",
})  # fmt: skip

CONSTRUCTORS = ["", *_each("0; 1; 2; 4; 0.5; -1; 4, 5; 2, 4; 1, 1; 2, 2; 0, 0.5; 4, 5, 3; 1, (2,2)")]
INPUTS = _each("f(3,4); f(2,4,4); f(2,4,6,4); f(2,4,4,6,4); i(3,2); f(3,4), f(3,4); p(3,4), p(3,4); f(3,4), i(3)")
# Constructor arguments, then after `|` the inputs.
LAYERS = _by_name({
    "Bilinear": "4, 2, 5 | f(3,4), f(3,2)",
    "CTCLoss": "| f(6,2,4), i(2,2) + 1, (6,6), (2,2)",
    "CosineEmbeddingLoss": "| f(3,4), f(3,4), f(3)",
    "GaussianNLLLoss": "| f(3,4), f(3,4), p(3,4)",
    "MarginRankingLoss TripletMarginLoss TripletMarginWithDistanceLoss": "| f(3,4), f(3,4), f(3,4)",
    "MultiLabelMarginLoss": "| f(3,4), i(3,4)",
    "Fold": "(4,4), 2 | f(2,4,9); (3,3), 1 | f(2,4,9)",
    "Flatten": "| f(3,4); | f(2,3,4)",
    "Identity": "| f(3,4)",
    "GRU RNN": "4, 5 | f(3,2,4), f(1,2,5); 4, 5, 2, batch_first=True | f(2,3,4)",
    "LSTM": "4, 5 | f(3,2,4), (f(1,2,5), f(1,2,5)); 4, 5, 2, batch_first=True | f(2,3,4)",
    "GRUCell RNNCell": "4, 5 | f(3,4), f(3,5)",
    "LSTMCell": "4, 5 | f(3,4), (f(3,5), f(3,5))",
    "MultiheadAttention": "4, 2 | f(3,2,4), f(5,2,4), f(5,2,4)",
    "TransformerEncoderLayer": "4, 2, 8 | f(3,2,4); 4, 2, 8, norm_first=True | f(3,2,4)",
    "TransformerDecoderLayer": "4, 2, 8 | f(3,2,4), f(5,2,4); 4, 2, 8, norm_first=True | f(3,2,4), f(5,2,4)",
    "Transformer": "4, 2, 1, 1, 8 | f(3,2,4), f(5,2,4)",
    "Upsample": "None, 1.0 | f(2,3,4,4); None, 2.0 | f(2,3,4,4); 4, None, 'bilinear' | f(2,3,4,4)",
})  # fmt: skip

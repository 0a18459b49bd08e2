"""MiniROADA and EgoSpeak's evaluation in plain NumPy, written from their description."""

import numpy as np
from sklearn.metrics import average_precision_score


def random_weights(width=7168, embedding=2048, hidden=1024, seed=0):
    shapes = {
        "layer1.0.weight": (embedding, width),
        "layer1.0.bias": (embedding,),
        "layer1.1.weight": (embedding,),
        "layer1.1.bias": (embedding,),
        "gru.weight_ih_l0": (3 * hidden, embedding),
        "gru.weight_hh_l0": (3 * hidden, hidden),
        "gru.bias_ih_l0": (3 * hidden,),
        "gru.bias_hh_l0": (3 * hidden,),
        "f_classification.0.weight": (3, hidden),
        "f_classification.0.bias": (3,),
        "anticipation_layer.0.weight": (10 * hidden, hidden),
        "anticipation_layer.0.bias": (10 * hidden,),
    }
    rng = np.random.default_rng(seed)
    return {
        name: (rng.random(shape, np.float32) - 0.5) * (6 / shape[-1] ** 0.5 if shape[1:] else 1)
        for name, shape in shapes.items()
    }


def probabilities(weights, features):
    """[T, width] to [T, 10, 3], in one pass from a zero state."""
    w = {name: np.asarray(array, np.float64) for name, array in weights.items()}
    x = features.astype(np.float32) @ w["layer1.0.weight"].T + w["layer1.0.bias"]
    x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    x = np.maximum(x * w["layer1.1.weight"] + w["layer1.1.bias"], 0)
    state, states = np.zeros(w["gru.weight_hh_l0"].shape[1]), []
    for gates in x @ w["gru.weight_ih_l0"].T + w["gru.bias_ih_l0"]:
        from_input = np.split(gates, 3)
        from_state = np.split(w["gru.weight_hh_l0"] @ state + w["gru.bias_hh_l0"], 3)
        reset, update = (1 / (1 + np.exp(-from_input[i] - from_state[i])) for i in range(2))
        state = (1 - update) * np.tanh(from_input[2] + reset * from_state[2]) + update * state
        states.append(state)
    ahead = np.maximum(states, 0) @ w["anticipation_layer.0.weight"].T
    ahead = np.maximum(ahead + w["anticipation_layer.0.bias"], 0).reshape(len(x), 10, -1)
    odds = np.exp(ahead @ w["f_classification.0.weight"].T + w["f_classification.0.bias"])
    return odds / odds.sum(-1, keepdims=True)


def map_by_horizon(probs, targets):
    """Percent, pooled over sessions, each with [T, 10, 3] probabilities and [T, 3] targets."""
    scores = np.concatenate([p[:-10] for p in probs])
    means = []
    for k in range(10):
        truth = np.concatenate([y[1 + k : len(y) - 9 + k] for y in targets])
        present = [c for c in range(3) if truth[:, c].any()]
        means.append(
            np.mean([average_precision_score(truth[:, c], scores[:, k, c]) for c in present])
        )
    return 100 * np.array(means)

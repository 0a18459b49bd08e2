"""Fixed vectors for the forecaster's words, from a small language model's own embeddings.

    python -m bundle.meanings STORE OUT.npz

The training meetings' words come first, and then the model's commonest, which meetings may lack.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from transformers import AutoModel, AutoTokenizer

from floorcast.models.branches.words import MEANING_SIZE
from floorcast.store.store import Store

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LEAST_COUNT = 4


def main(store_path: Path, out: Path) -> None:
    store, tokenizer = Store(store_path), AutoTokenizer.from_pretrained(MODEL)
    spoken = (w.text for name in store.names("train") for w in store.recording(name).words)
    counts = Counter(map(_as_written, spoken))
    words = [word for word, count in counts.most_common() if count >= LEAST_COUNT]
    weights = np.array([counts[word] for word in words])[:, None] ** 0.25
    tokens = (tokenizer.decode([index]) for index in range(len(tokenizer)))
    words += [t[1:] for t in tokens if t[:1] == " " and len(t) > 4 and t[1:].isalpha()]

    table = AutoModel.from_pretrained(MODEL).get_input_embeddings().weight.detach().float().numpy()
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    vectors = np.array([table[own].mean(axis=0) for own in pieces])
    vectors -= vectors[: len(weights)].mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    axes = np.linalg.svd(vectors[: len(weights)] * weights, full_matrices=False).Vh[:MEANING_SIZE]
    np.savez(out, words=words, vectors=vectors @ axes.T)


def _as_written(word: str) -> str:
    """As in the middle of a sentence. AMI spells letters out as T_V_."""
    keeps_case = "_" in word or word[:2] in ("I", "I'")
    return word.replace("_", "") if keeps_case else word.lower()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))

"""model2vec's static embeddings, distilled from our encoder, with a logistic regression."""

import numpy as np


def prepare(folder, name, rows):
    from model2vec.distill import distill
    from sklearn.linear_model import LogisticRegression

    model = distill(name)
    model.normalize = True
    model.save_pretrained(folder / "static")
    vectors = model.encode([row["text"] for row in rows], use_multiprocessing=False)
    head = LogisticRegression(C=30, max_iter=200).fit(vectors, [row["agent"] for row in rows])
    np.savez(folder / "head.npz", head.coef_.astype(np.float32), head.intercept_, head.classes_)


def load(folder):
    from model2vec import StaticModel

    model = StaticModel.from_pretrained(folder / "static")
    weights, bias, agents = np.load(folder / "head.npz").values()

    def decide(text):
        odds = np.exp(weights @ model.encode(text) + bias)
        return str(agents[odds.argmax()]), odds.max() / odds.sum()

    return decide

import random
from dataclasses import replace

import torch
from transformers import BertModel

from router_model.agents.examples import example_of
from tests.support import tiny
from training.fit.backbone import load_backbone
from training.fit.batches import plan_batches
from training.fit.examples import FOLLOW_UP
from training.fit.finetune import fine_tune, initial_vectors, interpolated


def test_each_run_starts_anew_and_the_model_lies_toward_the_mean_of_their_ends(tiny_encoder):
    names, follow_up = list(tiny.TOPICS), [example_of("now please", FOLLOW_UP, "background")]
    examples = [example_of(row["text"], names.index(row["agent"]), "log") for row in tiny.rows(10)]
    pretrained = load_backbone(str(tiny_encoder))
    before = pretrained.weights[0].detach().clone()
    start = initial_vectors(examples + follow_up, len(names), pretrained.embed)
    plans = (plan_batches(examples, follow_up, random.Random(seed)) for seed in (0, 1, 0))
    runs = [fine_tune(pretrained, start, plan, lambda: None) for plan in plans]
    ends = [run.backbone.weights[0] for run in runs]
    assert torch.equal(pretrained.weights[0], before)
    assert torch.equal(ends[0], ends[2])
    assert (ends[0] - ends[1]).abs().max() > 1e-4
    shipped = interpolated(pretrained, runs, examples).backbone.weights[0]
    assert torch.allclose(shipped, 0.2 * before + 0.8 * sum(ends) / 3, atol=1e-6)


def test_noise_changes_only_the_pass_that_asks_for_it(tiny_encoder):
    deeper = BertModel.from_pretrained(tiny_encoder, num_hidden_layers=4).eval()
    backbone, ids = replace(load_backbone(str(tiny_encoder)), transformer=deeper), [[2, 70, 3]]
    with torch.no_grad():
        before, noisy, after = (backbone.pooled(ids, noise) for noise in (0, 0.4, 0))
    assert torch.equal(before, after)
    assert 0.5 < float(before @ noisy.T) < 0.99

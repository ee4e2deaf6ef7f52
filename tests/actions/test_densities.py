"""Each bounded density, as NumPy draws from it and as the loss has it, against sums over a fine grid."""

import functools

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

from baselines_repro.core.acting.bounded import BOUNDED, bounded_sampler
from baselines_repro.core.networks.bounded import pdtype_for

LOW, HIGH = np.float32([[-2, 0, 10], [2, 0.5, 30]])
CELLS, BINS, DRAWS = {1: 600, 2: 120, 3: 48}, 4, 20_000
CASES = [(n, s) for n in BOUNDED for s in CELLS]


def grid(size):
    """The middles and volumes of cells that narrow towards the bounds, where a density can be steep."""
    edges = np.sin(np.linspace(-np.pi / 2, np.pi / 2, CELLS[size] + 1))[:, None] / 2 + 0.5
    edges = LOW[:size] + edges * (HIGH - LOW)[:size]
    middles = np.stack(np.meshgrid(*((edges[1:] + edges[:-1]) / 2).T), axis=-1).reshape(-1, size)
    volumes = np.prod(np.meshgrid(*np.diff(edges, axis=0).T), axis=0).ravel()
    return middles, volumes, edges[:: CELLS[size] // BINS].T


def tiled(parameters, rows):
    return [np.broadcast_to(own, (rows, own.shape[1])) for own in parameters]


@functools.cache
def measured(name, size):
    """Of a lopsided distribution, and of another near it."""
    space, generator = spaces.Box(LOW[:size], HIGH[:size]), np.random.default_rng(size)
    sampler, (points, volumes, bins) = bounded_sampler(name, space), grid(size)
    head = np.append(generator.normal(0.3, 0.3, size), generator.normal(-0.5, 0.2, size))
    if name == "real_nvp":
        weights = generator.normal(0, 0.5, sum(map(np.prod, sampler.flow.shapes)))
        head = np.concatenate([head, generator.normal(0, 1, sampler.flow.features), weights])
    head, other = np.float32([[head], [head * 0.7]])
    found = {"space": space, "bins": bins, "points": points, "volumes": volumes}
    for key, own in (("logp", head), ("other_logp", other)):
        found[key] = sampler.log_density(tiled(sampler.parameters(own), len(points)), points)
    found["drawn"] = drawn = sampler.sample(generator, *tiled([head], DRAWS))
    found["neglogp"], found["mode"] = sampler.neglogp(*tiled([head], 256), None, drawn[:256]), sampler.choose(head)
    with tf.Graph().as_default(), tf.Session() as session:
        tf.set_random_seed(0)
        ours, theirs = (pdtype_for(space, name).pdfromflat(tf.tile(own, [256, 1])) for own in (head, other))
        sample = ours.sample()
        graph = {"neglogp": ours.neglogp(drawn[:256]), "mode": ours.mode(), "entropy": ours.entropy()}
        found["graph"] = session.run(graph | {"kl": ours.kl(theirs), "own_kl": ours.kl(ours)})
        found["graph"]["drawn"] = np.concatenate([session.run(sample) for _ in range(DRAWS // 256)])
    return found


@pytest.mark.parametrize(("name", "size"), CASES)
def test_it_integrates_to_one(name, size):
    found = measured(name, size)
    assert np.exp(found["logp"]) @ found["volumes"] == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize(("name", "size"), CASES)
def test_it_agrees_with_its_samples(name, size):
    found = measured(name, size)
    chances, _ = np.histogramdd(found["points"], found["bins"], weights=np.exp(found["logp"]) * found["volumes"])
    for drawn in (found["drawn"], found["graph"]["drawn"]):
        counts, expected = np.histogramdd(drawn, found["bins"])[0], chances * len(drawn)
        assert counts.sum() == len(drawn)
        assert np.all(np.abs(counts - expected) < 4 * np.sqrt(expected + 1))


@pytest.mark.parametrize(("name", "size"), CASES)
def test_the_loss_has_the_same_distribution(name, size):
    found = measured(name, size)
    graph, masses = found["graph"], np.exp(found["logp"]) * found["volumes"]
    np.testing.assert_allclose(graph["neglogp"], found["neglogp"], atol=1e-3)
    np.testing.assert_allclose(graph["mode"][:1], found["mode"], atol=1e-4)
    is_estimate = name == "real_nvp"
    assert graph["entropy"].mean() == pytest.approx(-masses @ found["logp"], abs=0.05 if is_estimate else 0.01)
    divergence = masses @ (found["logp"] - found["other_logp"])
    assert graph["kl"].mean() == pytest.approx(divergence, rel=0.15 if is_estimate else 0.02)
    np.testing.assert_allclose(graph["own_kl"], 0, atol=1e-6)


def test_known_values():
    space, head = spaces.Box(0, 4, (1,)), np.log(np.expm1([[1.0, 2.0]]))
    beta = bounded_sampler("beta", space)  # Beta(2, 3) is 12 x (1 - x)^2, with a mean of 0.4.
    assert beta.choose(head).item() == pytest.approx(1.6)
    assert np.exp(-beta.neglogp(head, None, np.array([[2.0]]))).item() == pytest.approx(1.5 / 4)
    normal = bounded_sampler("TanhNormal", space)
    assert normal.choose(np.array([[np.arctanh(0.5), 0]])).item() == pytest.approx(3)
    assert normal.neglogp(np.zeros((1, 2)), None, np.array([[2.0]])).item() == pytest.approx(np.log(8 * np.pi) / 2)


@pytest.mark.parametrize("name", ["tanh_normal", "real_nvp"])
def test_a_centre_far_past_the_bound_does_not_make_its_own_draws_unlikely(name):
    space, head = spaces.Box(-1, 1, (1,)), [40, 0]
    sampler = bounded_sampler(name, space)
    if name == "real_nvp":
        head += [0] * (sampler.flow.features + sum(map(np.prod, sampler.flow.shapes)))
    heads = np.float32([head] * 100)
    drawn = sampler.sample(np.random.default_rng(0), heads)
    neglogp = sampler.neglogp(heads, None, drawn)
    assert drawn.min() > 0.9
    assert neglogp.max() < 5
    with tf.Graph().as_default(), tf.Session() as session:
        in_loss = session.run(pdtype_for(space, name).pdfromflat(tf.constant(heads)).neglogp(drawn))
    np.testing.assert_allclose(in_loss, neglogp, atol=0.01)


@pytest.mark.parametrize("name", ["beta", "tanh_normal"])
@pytest.mark.parametrize("box", [(100.1, 100.4, np.float32), (0.1, 0.7, np.float64), (-1e20, 1e25, np.float32)])
def test_extreme_outputs_stay_in_bounds_and_finite(name, box):
    space = spaces.Box(*box[:2], (2, 1), box[2])
    sampler, heads = bounded_sampler(name, space), np.float32([[1e7, -1e7, -1e7, 1e7], [-50, 50, 50, -50]])
    actions = sampler.sample(np.random.default_rng(0), heads)
    assert all(action in space for action in (*actions, *sampler.choose(heads)))
    assert np.isfinite(sampler.neglogp(heads, None, actions)).all()

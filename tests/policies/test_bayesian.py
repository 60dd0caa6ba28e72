"""Bayesian policies and tables against exact values, and against plain recursions and integrals in float64."""

import functools

import jax
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import optimize, stats

import jaxbandits as jb
from jaxbandits import bayes, envs
from jaxbandits.policies import UCB, BayesOptimal, Gittins, InformationDirected, KnowledgeGradient, Thompson
from jaxbandits.policies._bayesian.information_directed import _best_pair
from tests.helpers import assert_mean, final, quick_only, turns

pytestmark = pytest.mark.values
COINS, NORMALS = envs.Bernoulli(mean_losses=[0.6, 0.3, 0.45]), envs.Gaussian(mean_losses=[0.6, 0, 0.3], sigma=2)


def replayed(policy, env, horizon):
    """Each turn, with the pulls and the total losses before it."""
    pulls, losses = np.zeros(env.num_arms, int), np.zeros(env.num_arms)
    for turn in turns(policy, env, horizon):
        yield turn, pulls, losses
        pulls[turn.action.arm] += 1
        losses[turn.action.arm] += turn.outcome.loss


def index64(a, b, discount, rounds):
    def lead(sure):
        values = np.zeros(rounds + 1)
        for n in reversed(range(rounds)):
            p, values = (a + np.arange(n + 1)) / (a + b + n), np.maximum(values, 0)
            values = p - sure + discount * (p * values[1:] + (1 - p) * values[:-1])
        return values[0]

    return optimize.brentq(lead, 0, 1, xtol=1e-10)


def test_gittins_indices_have_their_known_values():
    found = bayes.gittins_table(discount=0.9)[[0, 1, 0, 1], [0, 0, 1, 2]]
    np.testing.assert_allclose(found, [0.70289, 0.80006, 0.50013, 0.51632], atol=5e-6)


@pytest.mark.slow
@given(st.integers(0, 50), st.integers(0, 50))
def test_a_table_with_any_prior_equals_a_search_for_each_index(successes, failures):
    table = bayes.gittins_table(discount=0.95, prior_successes=0.5, prior_failures=7)
    assert table[successes, failures] == pytest.approx(index64(0.5 + successes, 7 + failures, 0.95, 300), abs=2e-6)


@pytest.mark.parametrize(("discount", "value"), [(0.5, 0.14542), (0.9, 0.23609), (0.99, 0.15758)])
def test_normal_indices_are_those_that_gittins_and_jones_tabulated(discount, value):
    assert bayes.gittins_bonuses(discount=discount)[1] * np.sqrt(1 - discount) == pytest.approx(value, abs=2e-5)


def test_a_normal_index_with_two_rounds_left_balances_one_pulls_cost_and_gain():
    move = 1 / np.sqrt(3 * 4)
    z = optimize.brentq(lambda z: stats.norm.pdf(z) - z * stats.norm.sf(z) - z, 0, 1)
    assert bayes.gittins_bonuses(rounds=2, prior_pulls=1)[2] == pytest.approx(z * move, rel=1e-3)


@pytest.mark.slow
def test_gittins_with_a_horizon_plays_the_index_of_the_rounds_left():
    a = np.array([1, 2.5, 1])
    for turn, pulls, losses in replayed(Gittins(horizon=20, prior_successes=a), COINS, 20):
        expected = [index64(*x, 1, 21 - turn.t) for x in zip(a + pulls - losses, 1 + losses, strict=True)]
        np.testing.assert_allclose(1 - turn.action.scores, expected, atol=2e-5)


@pytest.mark.slow
def test_gittins_reads_its_table_and_stays_near_the_index_beyond_it():
    table = bayes.gittins_table(discount=0.9)
    for turn, pulls, losses in replayed(Gittins(discount=0.9, pulls=40), COINS, 100):
        errors = abs(1 - turn.action.scores - table[(pulls - losses).astype(int), losses.astype(int)])
        assert (errors < np.where(pulls > 40, 2e-3, 1e-6)).all()
    assert pulls.max() > 60


@pytest.mark.parametrize("length", [{"discount": 0.9}, {"horizon": 12}])
def test_normal_gittins_adds_its_bonus_to_the_posterior_mean(length):
    for turn, pulls, losses in replayed(Gittins(**length, sigma=2, prior_loss=0.5, prior_sd=4), NORMALS, 12):
        left = length if "discount" in length else {"rounds": 13 - turn.t}
        bonuses = bayes.gittins_bonuses(**left, pulls=12, prior_pulls=0.25)[pulls]
        np.testing.assert_allclose(turn.action.scores, (losses + 0.125) / (pulls + 0.25) - 2 * bonuses, atol=2e-3)


def test_the_bayes_optimal_values_are_the_known_ones():
    assert [BayesOptimal(horizon=x).value for x in (60, 100)] == pytest.approx([38.562343, 64.918421], abs=5e-7)
    found = jb.exact(BayesOptimal(horizon=60), envs.Bernoulli(mean_rewards=[0.3, 0.5]), horizon=60)
    assert found.mean("reward") == pytest.approx(27.667782, abs=5e-7)


def test_bayes_optimal_plays_the_best_arm_of_a_plain_recursion_under_unequal_priors():
    @functools.cache
    def values(a, b, c, d, left):
        def best(*counts):
            return max(values(*counts, left - 1)) if left > 1 else 0

        first = (a * (1 + best(a + 1, b, c, d)) + b * best(a, b + 1, c, d)) / (a + b)
        return first, (c * (1 + best(a, b, c + 1, d)) + d * best(a, b, c, d + 1)) / (c + d)

    policy = BayesOptimal(horizon=16, prior_successes=[6, 0.5], prior_failures=[4, 0.5])
    assert policy.value == pytest.approx(max(values(6, 4, 0.5, 0.5, 16)), rel=1e-12)
    for turn, n, lost in replayed(policy, envs.Bernoulli(mean_losses=[0.6, 0.5]), 16):
        worth = values(6 + n[0] - lost[0], 4 + lost[0], 0.5 + n[1] - lost[1], 0.5 + lost[1], 17 - int(turn.t))
        assert worth[turn.action.arm] == pytest.approx(max(worth))


@pytest.mark.parametrize("length", quick_only([{"horizon": 40}, {"discount": 0.8}, {}], 0))
def test_the_knowledge_gradient_weighs_one_pulls_gain_by_the_rounds_left(length):
    for turn, pulls, losses in replayed(KnowledgeGradient(**length, prior_failures=2), COINS, 40):
        a, size = 1 + pulls - losses, 3 + pulls
        means, own = a / size, np.eye(3, dtype=bool)
        won, lost = (np.where(own, (a + x) / (size + 1), means).max(axis=1) for x in (1, 0))
        weight = 40 - turn.t if "horizon" in length else 4 if length else turn.t
        expected = means + weight * (means * won + (1 - means) * lost - means.max())
        np.testing.assert_allclose(1 - turn.action.scores, expected, atol=2e-5)


def test_the_normal_knowledge_gradient_is_the_mean_rise_of_the_best_mean():
    z = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    for turn, pulls, losses in replayed(KnowledgeGradient(horizon=20, sigma=2, prior_sd=1), NORMALS, 20):
        means, moves = losses / (pulls + 4), np.sqrt(4 / (pulls + 4) - 4 / (pulls + 5))
        later = [np.minimum(means[i] + moves[i] * z, np.delete(means, i).min()).mean() for i in range(3)]
        np.testing.assert_allclose(turn.action.scores, means - (20 - turn.t) * (means.min() - later), atol=2e-4)


@pytest.mark.parametrize("normal", [False, True])
def test_information_directed_has_the_least_ratio_by_plain_integrals(normal):
    policy = InformationDirected(sigma=2, prior_sd=1) if normal else InformationDirected()
    x = np.linspace(*(-6, 6) if normal else (0, 1), 4001)
    x, shares = (x[1:] + x[:-1])[:, None] / 2, np.linspace(0, 1, 201)[:, None, None]
    for turn, n, losses in replayed(policy, NORMALS if normal else COINS, 25):
        law = stats.norm(-losses / (n + 4), 2 / np.sqrt(n + 4)) if normal else stats.beta(1 + n - losses, 1 + losses)
        masses = law.pdf(x) / law.pdf(x).sum(axis=0)
        below, parts = (y.cumsum(axis=0) - y / 2 + 1e-300 for y in (masses, masses * x))
        wins = masses * below.prod(axis=1, keepdims=True) / below
        given_best = np.where(np.eye(3), wins.T @ x, wins.T @ (parts / below)) / (chances := wins.sum(axis=0))[:, None]
        regrets, gains = chances @ np.diag(given_best) - law.mean(), chances @ (given_best - law.mean()) ** 2
        np.testing.assert_allclose(turn.action.scores, regrets**2 / gains, rtol=0.03)
        mixed = [shares * y[:, None] + (1 - shares) * y for y in (regrets, gains)]
        ratio = (turn.action.probs @ regrets) ** 2 / (turn.action.probs @ gains)
        assert ratio == pytest.approx((mixed[0] ** 2 / mixed[1]).min(), rel=0.02)


def test_information_directed_mixes_two_arms_in_the_best_shares():
    regrets, gains = np.sort(np.random.default_rng(0).uniform(0.01, 1, (2, 100, 3)) ** [[[1]], [[4]]])
    probs = jax.jit(jax.vmap(_best_pair))(regrets, gains, np.ones(gains.shape, bool))
    probs, shares = probs / probs.sum(axis=1, keepdims=True), np.linspace(0, 1, 2001)[:, None, None, None]
    mixed = [shares * x[:, :, None] + (1 - shares) * x[:, None] for x in (regrets, gains)]
    ratios = (probs * regrets).sum(axis=1) ** 2 / (probs * gains).sum(axis=1)
    assert np.mean(probs.max(axis=1) < 1) > 0.1
    np.testing.assert_allclose(ratios, (mixed[0] ** 2 / mixed[1]).min(axis=(0, 2, 3)), rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "regret"),
    [
        (InformationDirected(), 19.0),
        (Thompson(), 28.0),
        (KnowledgeGradient(), 52.8),
        (KnowledgeGradient(horizon=1000), 52.8),
        (UCB(c=2), 129.8),
    ],
)
def test_russo_and_van_roys_table_is_reproduced(policy, regret):
    """The values are those of a rerun, whose standard error of 0.9 for the first is that of about 400 runs."""
    values = final(policy, envs.BernoulliPrior(num_arms=10), horizon=1000, runs=8192)
    assert values.mean() == pytest.approx(regret, abs=2 * values.std() / np.sqrt(400))


def test_a_swept_prior_does_best_where_it_is_right():
    policy, env = BayesOptimal(horizon=30, prior_failures=jb.Sweep("b", [0.2, 4, 40])), envs.BernoulliPrior
    losses = final(policy, env(num_arms=2, a=4, b=1), "loss", horizon=30, runs=40_000)
    assert losses.mean(axis=1).argmin() == 1
    assert_mean(30 - losses[1], BayesOptimal(horizon=30, prior_failures=4).value)


@given(st.floats(0.1, 1e5), st.floats(0.1, 1e5), st.floats(-3, 3), st.floats(1e-3, 10))
def test_the_chance_of_being_best_has_its_closed_forms(a, b, mean, sd):
    against_uniform = bayes.probability_of_best(successes=[a, 1, 1], failures=[b, 1, 1])
    assert against_uniform[0] == pytest.approx(a * (a + 1) / (a + b) / (a + b + 1), abs=1e-7)
    normal = bayes.probability_of_best(means=[mean, 0], sds=[sd, 1])
    assert normal[0] == pytest.approx(stats.norm.cdf(mean / np.hypot(sd, 1)), abs=1e-8)


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (bayes.gittins_table, {"discount": 0.9, "pulls": 10**6}, "would hold 1,000,002,000,001 numbers"),
        (bayes.gittins_table, {"discount": 1}, "discount must be a number from 0 to 0.9999"),
        (bayes.gittins_bonuses, {}, "either a discount or a number of rounds"),
        (bayes.probability_of_best, {"successes": [1, 2], "failures": [1, 1, 1]}, "have 2 and 3"),
        (bayes.probability_of_best, {"successes": [1, 2], "sds": [1, 1]}, "either successes and failures"),
        (Gittins, {}, "either a discount, such as 0.99, or a horizon"),
        (Gittins, {"horizon": 3000}, "would hold 4,500,000,000 numbers, but the limit is 500 rounds"),
        (Gittins, {"discount": 0.9, "prior_successes": np.arange(1, 900)}, "899 priors would hold 449,500,000"),
        (Gittins, {"discount": 0.9, "prior_successes": [1, 2], "prior_failures": [1, 2, 3]}, "have 2 and 3"),
        (BayesOptimal, {"horizon": 501}, "the limit is 500 rounds"),
        (BayesOptimal, {"horizon": 5, "prior_failures": [1, 1, 1]}, "2 arms, but prior_failures has 3"),
        (KnowledgeGradient, {"prior_sd": 1}, "needs both sigma and prior_sd"),
        (InformationDirected, {"sigma": 1, "prior_failures": 2}, "With sigma the prior is normal"),
    ],
)
def test_a_bad_prior_or_a_table_that_cannot_fit_is_refused(make, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(**arguments)


def test_bayes_optimal_refuses_a_third_arm():
    with pytest.raises(ValueError, match="for two arms, not 3"):
        final(BayesOptimal(horizon=5), COINS, horizon=5, runs=1)


def test_information_directed_plays_arms_with_one_posterior_alike():
    for turn, pulls, losses in replayed(InformationDirected(), envs.Bernoulli(mean_losses=[0.8] * 6), 15):
        alike = (pulls[:, None] == pulls) & (losses[:, None] == losses)
        assert abs(turn.action.probs[:, None] - turn.action.probs)[alike].max() < 1e-3

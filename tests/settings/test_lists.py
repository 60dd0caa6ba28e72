import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import jaxbandits as jb
from jaxbandits import envs, policies
from jaxbandits._numerics.ranking import least
from jaxbandits.policies import PBMUCB, CascadeKLUCB, CascadeUCB, CombinatorialThompson, CombUCB1, FixedArm
from tests.helpers import assert_mean, assert_same_law, choices_after, final, kl64, turns

pytestmark = pytest.mark.values
W = np.array([0.3, 0.6, 0.1, 0.5, 0.4])
ITEMS, SMOOTH = envs.Bernoulli(mean_rewards=W), envs.Beta(mean_rewards=W)
CASCADE, SLOTS = envs.Cascade(attractions=W, slots=3), envs.PositionBased(attractions=W, examination=[0.5, 0.9, 0.2])
PATHS = [[0, 1], [0, 2, 3], [1, 3], [4]]


def one_of_each_half(scores):
    return jnp.array([jnp.argmin(scores[:2]), 2 + jnp.argmin(scores[2:])])


FAMILIES = {
    "top": ({"size": 2}, list(itertools.combinations(range(5), 2))),
    "listed": ({"sets": PATHS}, PATHS),
    "oracle": ({"oracle": one_of_each_half, "size": 2}, list(itertools.product([0, 1], [2, 3, 4]))),
}


def arms_of(history):
    return np.array([turn.action.arm for turn in history]).reshape(len(history), -1)


@given(st.lists(st.sampled_from([-np.inf, 0, 1, 2.5, np.inf]), min_size=30, max_size=30), st.sampled_from([3, 28]))
def test_the_least_scores_come_in_order_and_only_once(scores, count):
    found = np.asarray(jax.jit(least, static_argnums=2)(jax.random.key(0), np.array(scores), count))
    assert (np.take(scores, found).tolist(), len(set(found))) == (sorted(scores)[:count], count)


@pytest.mark.parametrize("count", [2, 26])
def test_ties_take_every_order_alike(count):
    scores = jnp.append(jnp.zeros(3), jnp.ones(27))
    found = jax.jit(jax.vmap(lambda key: least(key, scores, count)))(jax.random.split(jax.random.key(0), 3000))
    counts = np.unique(found[:, :2], axis=0, return_counts=True)[1]
    assert (len(counts), stats.chisquare(counts).pvalue > 1e-3) == (6, True)


@pytest.mark.parametrize(("options", "sets"), FAMILIES.values(), ids=FAMILIES)
def test_comb_ucb_sees_every_arm_and_then_plays_the_least_sum_of_indices(options, sets):
    pulls, totals = np.zeros(5), np.zeros(5)
    for t, turn in enumerate(turns(CombUCB1(), envs.SemiBandit(SMOOTH, **options), 150), 1):
        chosen, feedback = sorted(arm for arm in turn.action.arm if arm >= 0), turn.outcome.feedback
        index = (
            (totals - np.sqrt(1.5 * np.log(t) * pulls)) / np.maximum(pulls, 1) if pulls.all() else -1.0 * (pulls == 0)
        )
        assert chosen in list(map(list, sets))
        assert index[chosen].sum() <= min(index[list(arms)].sum() for arms in sets) + 1e-5
        np.testing.assert_allclose(feedback.losses, turn.round.losses * np.isin(range(5), chosen), rtol=1e-5)
        pulls, totals = pulls + np.isin(range(5), chosen), totals + feedback.losses


def test_combinatorial_thompson_plays_the_best_set_for_a_draw_from_the_posterior():
    env = envs.SemiBandit(ITEMS, sets=PATHS[:3])
    history = turns(CombinatorialThompson(), env, 12)
    pulls, totals = np.sum([(turn.outcome.feedback.seen, turn.outcome.feedback.losses) for turn in history], axis=0)
    draws = np.random.default_rng(0).beta(1 + totals, 1 + pulls - totals, (4000, 5))
    expected = np.array([[0, 1, -1], [0, 2, 3], [1, 3, -1]])[
        np.argmin([draws[:, x].sum(axis=1) for x in PATHS[:3]], axis=0)
    ]
    assert_same_law(choices_after(CombinatorialThompson(), env, history).arm, expected)


@pytest.mark.parametrize(
    ("policy", "env", "plain", "arms"),
    [
        (CombUCB1(), envs.SemiBandit(ITEMS, size=1), policies.UCB(), ITEMS),
        (CombinatorialThompson(), envs.SemiBandit(ITEMS, size=1), policies.Thompson(), ITEMS),
        (CascadeUCB(), CASCADE.replace(slots=1), policies.UCB(), ITEMS),
        (PBMUCB(epsilon=2), SLOTS.replace(examination=[1, 1]), CombUCB1(), envs.SemiBandit(ITEMS, size=2)),
    ],
    ids=["CombUCB1", "CombinatorialThompson", "CascadeUCB", "PBMUCB"],
)
def test_a_special_case_is_the_plainer_policy_round_for_round(policy, env, plain, arms):
    first, second = turns(policy, env, 300), turns(plain, arms, 300)
    np.testing.assert_array_equal(arms_of(first), arms_of(second))
    assert [turn.outcome.loss for turn in first] == [turn.outcome.loss for turn in second]


@pytest.mark.parametrize(("options", "sets"), FAMILIES.values(), ids=FAMILIES)
def test_regret_is_against_the_best_set_by_brute_force(options, sets):
    table, played = np.random.default_rng(0).random((30, 5)), [*sets[0]] + [-1] * (options.get("size", 3) - 2)
    both = {"table": envs.LossTable(losses=table), "coins": ITEMS}
    both = {name: envs.SemiBandit(env, **options) for name, env in both.items()}
    metrics = ["regret", "pseudo_regret", "dynamic_regret", "pulls"]
    found = jb.simulate(FixedArm(arm=played), both, horizon=30, runs=1, metrics=metrics).final.isel(run=0)
    losses, means = (np.array([x[..., list(arms)].sum(axis=-1) for arms in sets]) for x in (table, 1 - W))
    regret, gap = losses[0].sum() - losses.sum(axis=1).min(), means[0] - means.min()
    np.testing.assert_allclose(found["regret"][0], regret, atol=1e-5)
    np.testing.assert_allclose(found["pseudo_regret"], [regret, 30 * gap], atol=1e-5)
    np.testing.assert_allclose(found["dynamic_regret"], [(losses[0] - losses.min(axis=0)).sum(), 30 * gap], atol=1e-5)
    assert found["pulls"][0].values.tolist() == (30 * np.isin(range(5), sets[0])).tolist()


def kl_upper(rate, level):
    return 1 if kl64(rate, 1 - 1e-12) < level else optimize.brentq(lambda q: kl64(rate, q) - level, rate, 1 - 1e-12)


@pytest.mark.parametrize(
    ("policy", "upper"),
    [
        (CascadeUCB(), lambda rate, n, t: rate + np.sqrt(1.5 * np.log(t) / n)),
        (CascadeKLUCB(), lambda rate, n, t: kl_upper(rate, (np.log(t) + 3 * max(0, np.log(np.log(t)))) / n)),
    ],
)
def test_a_cascading_policy_lists_the_greatest_upper_bounds_in_falling_order(policy, upper):
    seen, clicks = np.zeros(5), np.zeros(5)
    for t, turn in enumerate(turns(policy, CASCADE, 150), 1):
        bounds = np.array([upper(c / n, n, t) if n else np.inf for c, n in zip(clicks, seen, strict=True)])
        np.testing.assert_allclose(1 - turn.action.scores, bounds, atol=1e-5)
        np.testing.assert_allclose(bounds[turn.action.arm], np.sort(bounds)[:1:-1], atol=1e-5)
        clicked = turn.outcome.feedback.clicks
        assert (clicked.sum(), turn.outcome.loss) in ((0, 1), (1, 0))
        seen[turn.action.arm[: clicked.argmax() + 1 if clicked.any() else 3]] += 1
        clicks[turn.action.arm] += clicked


def test_pbm_ucb_puts_the_greatest_index_in_the_most_examined_slot():
    showings, clicks, n = np.zeros((3, 5))
    for t, turn in enumerate(turns(PBMUCB(epsilon=0.5), SLOTS, 150), 1):
        with np.errstate(all="ignore"):
            index = np.where(n > 0, clicks / n + np.sqrt(showings / n) * np.sqrt(1.5 * np.log(t) / (2 * n)), np.inf)
        np.testing.assert_allclose(index[turn.action.arm[[1, 0, 2]]], np.sort(index)[:1:-1], rtol=1e-5)
        for totals, gain in ((showings, 1), (clicks, turn.outcome.feedback.clicks), (n, [0.5, 0.9, 0.2])):
            totals[turn.action.arm] += gain


class Clicks(jb.Metric):
    name, dims = "clicks", ("slot",)

    def init(self, turn):
        return jnp.zeros(3)

    def update(self, state, turn):
        return state + turn.outcome.feedback.clicks


@pytest.mark.parametrize("env", [CASCADE, SLOTS], ids=["cascade", "positions"])
def test_clicks_and_losses_follow_the_model_and_the_best_list_costs_nothing(env):
    lists = np.array([[3, 1, 4], [4, 3, 1], [0, 2, 1]])
    policy, metrics = FixedArm(arm=jb.Sweep("list", lists)), ["pseudo_regret", "loss", Clicks()]
    found = jb.simulate(policy, env, horizon=100, runs=500, metrics=metrics).final
    reached = np.cumprod(np.c_[[1] * 3, 1 - W[lists[:, :2]]], axis=1) if env is CASCADE else np.array(env.examination)
    chances = reached * W[lists]
    for clicks, chance in zip(found["clicks"].values.transpose(0, 2, 1).reshape(9, -1), chances.ravel(), strict=True):
        assert_mean(clicks, 100 * chance)
    np.testing.assert_array_equal(found["loss"] + found["clicks"].sum("slot"), 100 if env is CASCADE else 300)
    np.testing.assert_allclose(found["pseudo_regret"][:, 0], 100 * (chances[0].sum() - chances.sum(axis=1)), atol=1e-4)
    assert not found["pseudo_regret"][: 2 if env is CASCADE else 1].any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "slots", "mean", "stderr"),
    [
        (CascadeUCB(), 2, 1290.1, 11.3),
        (CascadeKLUCB(), 2, 357.9, 5.5),
        (CascadeUCB(), 8, 549.5, 1.2),
        (CascadeKLUCB(), 8, 149.1, 3.2),
    ],
)
def test_kvetons_table(policy, slots, mean, stderr):
    env = envs.Cascade(attractions=[0.2] * slots + [0.05] * (16 - slots), slots=slots)
    regrets = final(policy, env, horizon=100_000, runs=512)
    print(policy, slots, regrets.mean(), stats.sem(regrets))
    assert_mean(regrets, mean, stderr)

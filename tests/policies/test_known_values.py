"""Regrets that are known exactly, from an independent float64 simulation, or from a paper."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

import jaxbandits as jb
from jaxbandits.policies import UCB, Exp3, FollowTheLeader, Hedge, Thompson, TsallisINF
from jaxbandits.schedules import InverseSqrt
from tests.helpers import EASY, TWO_ARMS, Complementary, assert_mean, final, quick_only
from tests.user_policy import PosteriorGreedy

pytestmark = pytest.mark.values
LN_2 = np.log(2)


@pytest.mark.parametrize(
    ("policy", "at_a_quarter", "at_seven_sixteenths"),
    [
        (FollowTheLeader(), 1.0, 4.0),
        (Hedge(horizon=2000), 26.8332, 28.3155),
        (Hedge(eta=np.sqrt(8 * LN_2 / 2000)), 13.6748, 15.3673),
        (Hedge(eta=InverseSqrt(scale=np.sqrt(LN_2))), 5.8014, 21.2719),
        (Hedge(), 2.1998, 8.7299),
    ],
)
def test_exact_pseudo_regret_on_complementary_arms(policy, at_a_quarter, at_seven_sixteenths):
    for mu, expected in ((1 / 4, at_a_quarter), (7 / 16, at_seven_sixteenths)):
        assert_mean(final(policy, Complementary(mu=mu, feedback="full"), horizon=2000, runs=32_768), expected)


@pytest.mark.parametrize("engine", quick_only(["lanes", "vmap"], 0))
def test_hedge_on_real_classifiers_losses(data, engine):
    env = jb.envs.LossTable.from_csv(data / "letter_expert_losses.csv", feedback="full")
    knn5 = jb.envs.LossTable.from_csv(data / "letter_expert_losses.csv", columns=["knn5", "lda"]).losses[:, 0]
    assert env.losses.sum(axis=0).min() == pytest.approx(knn5.sum())
    policies = {"tuned": Hedge(horizon=16_000), "anytime": Hedge()}
    metrics = ["mixture_regret", "loss", "regret"]
    result = jb.simulate(policies, env, horizon=16_000, runs=2, metrics=metrics, engine=engine).final
    np.testing.assert_allclose(result["loss"] - result["regret"], 1525.36, atol=0.01)
    np.testing.assert_allclose(result["mixture_regret"], [[108.9406] * 2, [40.9914] * 2], rtol=0, atol=0.01)


@pytest.mark.parametrize("policy", [FollowTheLeader(), UCB(), Exp3()], ids=repr)
def test_fair_coins_have_regret_but_no_pseudo_regret(policy):
    env = jb.envs.Bernoulli(mean_losses=[0.5, 0.5], feedback="full")
    result = jb.simulate(policy, env, horizon=100, runs=100_000).final
    assert (result["pseudo_regret"] == 0).all()
    assert_mean(result["regret"], 2.817424)


@pytest.mark.parametrize(
    ("policy", "short", "long", "alternating"),
    [
        pytest.param(UCB(), (90.35, 0.06), (414.3, 0.7), (788.5, 7.5), marks=pytest.mark.slow),
        pytest.param(Exp3(), (90.69, 0.09), (383.3, 1.4), (387.2, 1.4), marks=pytest.mark.slow),
        pytest.param(TsallisINF(), (82.92, 0.13), (284.9, 1.4), (290.1, 1.4), marks=pytest.mark.slow),
        (TsallisINF(estimator="rv"), (69.39, 0.15), (170.8, 1.2), (164.7, 1.0)),
        pytest.param(Thompson(), (59.89, 0.15), (115.3, 0.7), (546.7, 4.9), marks=pytest.mark.slow),
    ],
    ids=["ucb", "exp3", "iw", "rv", "thompson"],
)
def test_zimmert_and_seldins_experiment(policy, short, long, alternating):
    assert_mean(final(policy, EASY, horizon=1000, runs=32_768), *short)
    assert_mean(final(policy, EASY, horizon=10_000, runs=4096), *long)
    assert_mean(final(policy, jb.envs.Alternating(num_arms=8, gap=0.125), horizon=10_000, runs=4096), *alternating)
    assert_mean(final(policy, EASY, horizon=1000, runs=2048, engine="vmap", seed=1), *short)


@pytest.mark.parametrize(("policy", "expected"), [(Thompson(), (10.99, 0.06)), (PosteriorGreedy(), (75.6, 0.6))])
def test_three_arms_with_small_means(policy, expected):
    assert_mean(final(policy, jb.envs.Bernoulli(mean_losses=[0.3, 0.2, 0.1]), horizon=1000, runs=16_384), *expected)


@pytest.mark.parametrize(
    ("policy", "expected"), [(UCB(c=1), 2.054829), (UCB(), 2.379029), (UCB(c=2), 2.545967), (Thompson(), 1.962833)]
)
def test_exact_pseudo_regret_after_twenty_rounds(policy, expected):
    assert_mean(final(policy, TWO_ARMS, horizon=20, runs=300_000), expected)


@pytest.mark.parametrize(("c", "pulls"), [(1, 6), (1.5, 9), (2, 12)])
def test_ucb_plays_a_hopeless_arm_an_exact_number_of_times(c, pulls):
    env = jb.envs.Bernoulli(mean_losses=[0, 1])
    assert (final(jb.policies.LCB(c=c), env, horizon=1000, runs=20) == pulls).all()


def test_follow_the_leader_on_independent_arms_and_against_its_adversary():
    env = jb.envs.Bernoulli(mean_losses=[0.4, 0.6], feedback="full")
    assert_mean(final(FollowTheLeader(), env, horizon=600, runs=50_000), 1.3)
    table = jb.envs.LossTable(losses=[[0.5, 0]] + [[0, 1], [1, 0]] * 50, feedback="full")
    assert final(FollowTheLeader(ties="first"), table, "loss", horizon=101, runs=1) == 100.5


@given(arrays(float, (30, 3), elements=st.sampled_from([0, 0.25, 1])))
def test_hedge_meets_its_bound_on_every_sequence(losses):
    env = jb.envs.LossTable(losses=losses, feedback="full")
    assert final(Hedge(), env, "mixture_regret", horizon=30, runs=1) <= np.sqrt(30 * np.log(3))


@pytest.mark.slow
def test_tsallis_inf_stays_logarithmic_for_ten_million_rounds():
    result = jb.simulate(TsallisINF(), EASY, horizon=1e7, runs=256, metrics=["pseudo_regret"], checkpoints=[1e6, 1e7])
    # An arm's estimate trails by gap * t, so p = 1 / (gap^2 t) to first order; the weights' noise adds to that.
    growth = np.diff(result.curves["pseudo_regret"].sel(statistic="mean"))[0]
    assert 1 <= growth / (7 / 0.125 * np.log(10)) <= 4

"""How long a policy takes to compile, and the built-in study to finish from a cold start."""

import os
import subprocess
import sys
import tempfile
import time

os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"

import jaxbandits as jb
from benchmarks.problem import ENV, POLICIES, machine, verdict
from jaxbandits import simulate  # Imported now, so that no timing includes it.


def seconds(policy: jb.Policy, env: jb.Environment) -> float:
    start = time.perf_counter()
    simulate(policy, env, horizon=1, runs=1, progress=False)
    return time.perf_counter() - start


if __name__ == "__main__":
    print(f"{machine()}\nThe first call, with K = 8 and the default metrics. Target: under 5 s.\n")

    games = {name: (policy, ENV) for name, policy in POLICIES.items()}
    games["tsallis rv"] = jb.policies.TsallisINF(estimator="rv"), ENV
    games["hedge"] = jb.policies.Hedge(), ENV.replace(feedback="full")
    games["leader"] = jb.policies.FollowTheLeader(), ENV.replace(feedback="full")
    for name, game in games.items():
        first = seconds(*game)
        print(f"{name:12}{first:5.1f} s  {verdict(first < 5)}", flush=True)

    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "jaxbandits", "run", "--out", out], check=True, capture_output=True)
        whole = time.perf_counter() - start
    print(
        f"\nThe built-in study, with compilation and figures: {whole:.0f} s. Target: under 15 s, {verdict(whole < 15)}"
    )

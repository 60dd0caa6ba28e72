"""What people write, as steps of a small program. Each maps a vector, a matrix, indices and a key to an array."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, random

K = 4


def count_down(x, i):
    return lax.while_loop(lambda c: c[0] > 0, lambda c: (c[0] - 1, c[1].at[c[0]].add(x[1])), (i, x))[1]


def nested(x, i):
    return lax.fori_loop(0, i, lambda n, y: lax.cond(y[n] > 0, lambda: count_down(y, n), lambda: -y), x)


def triangle(js):
    return jnp.outer(js, js[::-1]) % 3 + 4 * jnp.eye(K) + jnp.triu(jnp.ones((K, K)))


def swapping(x, m, i):
    """Loops whose arrays trade places, are read after they are written, and are used again afterwards."""

    def step(n, carry):
        a, b, c = carry
        changed = a.at[n].add(b[0])
        return b[::-1] + a[n], changed, jnp.where(n % 2 == 0, c.T.reshape(c.shape), c + changed)

    a, b, c = lax.fori_loop(0, i, step, (x, x, m))
    return c + a * 2 + b + x


def branching(x, m, i):
    def update(m, y):
        return m.at[i].set(y), m[0] + m[i]

    new, row = lax.switch(i % 3, [update, lambda m, y: (m, y), lambda m, y: update(m[::-1], y + 1)], m, m[1] + x)
    return lax.cond(i > 1, lambda: new.at[0].add(row), lambda: new + m)


#: The kernel must compile each of these.
SUPPORTED = {
    "index": lambda x, m, i, js, key: x[i],
    "index_constant": lambda x, m, i, js, key: x[-1] + x[np.array([3, 0, 0, 2])],
    "index_many": lambda x, m, i, js, key: x[js],
    "index_row": lambda x, m, i, js, key: m[i],
    "index_column": lambda x, m, i, js, key: m[:, i],
    "index_entry": lambda x, m, i, js, key: m[i, js[0]],
    "index_pairs": lambda x, m, i, js, key: m[js, js[::-1]],
    "index_columns": lambda x, m, i, js, key: m[1:, js].T,
    "index_fill": lambda x, m, i, js, key: x.at[js].get(mode="fill", fill_value=-2),
    "index_clip": lambda x, m, i, js, key: x.at[js].get(mode="clip"),
    "index_unsigned": lambda x, m, i, js, key: x[jnp.abs(i).astype(jnp.uint8)],
    "take": lambda x, m, i, js, key: jnp.take(m, js, axis=1),
    "take_along": lambda x, m, i, js, key: jnp.take_along_axis(m, js[:3, None], axis=1),
    "index_mapped": lambda x, m, i, js, key: jax.vmap(lambda row, j: row[j])(m, js[:3]),
    "dynamic_slice": lambda x, m, i, js, key: lax.dynamic_slice(m, (i, js[1]), (2, 2)),
    "dynamic_update": lambda x, m, i, js, key: lax.dynamic_update_slice(m, x.reshape(2, 2), (i, js[1])),
    "at_set": lambda x, m, i, js, key: x.at[i].set(m[0, 0]),
    "at_add": lambda x, m, i, js, key: x.at[i].add(m[0, 1]),
    "at_add_many": lambda x, m, i, js, key: x.at[js].add(m[0]),
    "at_subtract": lambda x, m, i, js, key: x.at[i].subtract(m[0, 1]),
    "at_multiply": lambda x, m, i, js, key: x.at[i].multiply(m[1, 1]),
    "at_min_max": lambda x, m, i, js, key: x.at[js].min(m[2]).at[i].max(m[1, 0]),
    "at_clip": lambda x, m, i, js, key: x.at[js].add(1, mode="clip"),
    "at_row": lambda x, m, i, js, key: m.at[i].set(x),
    "at_column": lambda x, m, i, js, key: m.at[:, i].add(x[:3]),
    "at_columns": lambda x, m, i, js, key: m.at[1:, js].add(m[:2]),
    "at_entry": lambda x, m, i, js, key: m.at[i, js[0]].add(x[0]),
    "at_slice": lambda x, m, i, js, key: x.at[1:3].set(m[0, :2]),
    "at_mapped": lambda x, m, i, js, key: jax.vmap(lambda row, j: row.at[j].add(1))(m, js[:3]),
    "at_flags": lambda x, m, i, js, key: (x > 0).at[i].set(True),
    "argmin": lambda x, m, i, js, key: jnp.array([x.argmin(), x.argmax(), js.argmin(), (x > 0).argmax()]),
    "argmin_axis": lambda x, m, i, js, key: m.argmin(axis=0) + m.argmax(),
    "reduce": lambda x, m, i, js, key: jnp.array([x.sum(), x.min(), x.max(), x[:2].prod()]),
    "reduce_axis": lambda x, m, i, js, key: m.sum(axis=0) + m.max(axis=1, keepdims=True),
    "logic": lambda x, m, i, js, key: (m > 0).any(axis=0) ^ (x <= 1).all() | ~jnp.isfinite(x),
    "cumsum": lambda x, m, i, js, key: jnp.cumsum(x),
    "cumsum_axis": lambda x, m, i, js, key: lax.cumsum(m, axis=0, reverse=True),
    "cummax": lambda x, m, i, js, key: lax.cummax(m, axis=1) + lax.cummin(x) + jnp.cumprod(js % 3),
    "softmax": lambda x, m, i, js, key: jax.nn.softmax(x),
    "logsumexp": lambda x, m, i, js, key: jax.nn.logsumexp(m, axis=0),
    "where": lambda x, m, i, js, key: jnp.where(x > m[0], x, jnp.where(jnp.isnan(m[1]), i, m[1])),
    "arithmetic": lambda x, m, i, js, key: x * m[0] - m[1] / (1 + jnp.abs(js)) + jnp.maximum(x, m[2]) ** 2,
    "functions": lambda x, m, i, js, key: jnp.sqrt(x) + jnp.log1p(m[0]) + jnp.tanh(m[1]) + jax.nn.relu(m[2]),
    "special": lambda x, m, i, js, key: jax.scipy.special.gammaln(1 + jnp.abs(x)) + jax.nn.sigmoid(m[0]),
    "integers": lambda x, m, i, js, key: js // 2 + js % 3 + (js << 1) + jnp.clip(i, 0, 2) + jnp.sign(js),
    "one_hot": lambda x, m, i, js, key: jax.nn.one_hot(i, K) + jnp.eye(K)[js[0]],
    "dot": lambda x, m, i, js, key: jnp.append(m @ x, x @ x),
    "einsum": lambda x, m, i, js, key: jnp.einsum("ab,cb->ca", m, m[:2]).sum() + jnp.einsum("ab,ab->b", m, m),
    "shapes": lambda x, m, i, js, key: jnp.concatenate([m.T.reshape(2, 6)[1, ::2], jnp.flip(x), jnp.tile(x[:1], 2)]),
    "stacks": lambda x, m, i, js, key: jnp.stack(jnp.split(x, 2) + list(jnp.unstack(m[:2], axis=1)), axis=1),
    "pad_roll": lambda x, m, i, js, key: lax.pad(jnp.roll(x, i), m[0, 0], [(-1, 2, 1)]),
    "cond": lambda x, m, i, js, key: lax.cond(x[0] > 0, lambda y: y.at[i].set(3), lambda y: y[::-1], x),
    "switch": lambda x, m, i, js, key: lax.switch(i, [lambda: x, lambda: m[0], lambda: jnp.ones(K)]),
    "while": lambda x, m, i, js, key: count_down(x, i),
    "batched_while": lambda x, m, i, js, key: jax.vmap(count_down, (None, 0))(x, js % K),
    "batched_cond": lambda x, m, i, js, key: jax.vmap(lambda j: lax.cond(j > 0, lambda: x, lambda: x[::-1]))(js),
    "batched_scan": lambda x, m, i, js, key: jax.vmap(lambda j: lax.fori_loop(0, 2, lambda n, y: y * j + n, x))(js),
    "fori": lambda x, m, i, js, key: lax.fori_loop(0, 3, lambda n, y: y + m[n], x),
    "nested": lambda x, m, i, js, key: nested(x, i),
    "checkpoint": lambda x, m, i, js, key: jax.checkpoint(jnp.negative)(lax.stop_gradient(x)),
    "grad": lambda x, m, i, js, key: jax.grad(lambda y: (y * y).sum() + y[i])(x),
    "bits": lambda x, m, i, js, key: random.bits(key, (K,)) % 61 + random.bits(key, (2, 2), jnp.uint8).ravel() % 3,
    "uniform": lambda x, m, i, js, key: random.uniform(random.fold_in(key, i), (K,)),
    "normal": lambda x, m, i, js, key: random.normal(random.split(key, 3)[i], (2, 2)),
    "randint": lambda x, m, i, js, key: random.randint(key, (K,), 0, 1 + jnp.abs(i)) + random.bernoulli(key, 0.3),
    "categorical": lambda x, m, i, js, key: random.categorical(key, x),
    "choice": lambda x, m, i, js, key: random.choice(key, K, p=(1.0 + jnp.abs(js)) / (K + jnp.abs(js).sum())),
    "key_choice": lambda x, m, i, js, key: random.exponential(jnp.where(i > 0, key, random.split(key)[1])),
    "sort": lambda x, m, i, js, key: jnp.sort(x) + jnp.argsort(js),
    "sort_axis": lambda x, m, i, js, key: jnp.argsort(m, axis=0, descending=True) + jnp.lexsort((x, js, x > 0)),
    "top_k": lambda x, m, i, js, key: jnp.concatenate(lax.top_k(js, 2)),
    "searchsorted": lambda x, m, i, js, key: jnp.searchsorted(jnp.sort(m.ravel()), x),
    "scan": lambda x, m, i, js, key: lax.scan(lambda c, row: (c + row, c.max() + i), x, m, reverse=True)[1],
    "solve": lambda x, m, i, js, key: jnp.linalg.solve(triangle(js)[::-1], js * 1.0),
    "cholesky": lambda x, m, i, js, key: jnp.linalg.cholesky(jnp.outer(js, js) + (i + 0.5) * jnp.eye(K)) / 8,
    "triangular": lambda x, m, i, js, key: jnp.stack(
        [
            lax.linalg.triangular_solve(
                triangle(js), jnp.outer(js, js + i) / 8, left_side=a, lower=b, transpose_a=c, unit_diagonal=a & c
            )
            for a, b, c in itertools.product([False, True], repeat=3)
        ]
    ),
    "large": lambda x, m, i, js, key: (jnp.arange(1000.0) % 7).at[i].add(x[0])[js],
    "table": lambda x, m, i, js, key: jnp.asarray(np.arange(60.0).reshape(4, 15) ** 2)[js, i],
    "empty": lambda x, m, i, js, key: jnp.concatenate([x[:0], x]) + x[:0].sum(),
    "swapping": lambda x, m, i, js, key: swapping(x, m, i),
    "branching": lambda x, m, i, js, key: branching(x, m, i),
    "poisson": lambda x, m, i, js, key: random.poisson(key, 3.0, (K,)),
    "permutation": lambda x, m, i, js, key: random.permutation(key, x),
    "beta": lambda x, m, i, js, key: random.beta(key, 1 + jnp.abs(js), 0.5),
    "seed": lambda x, m, i, js, key: random.uniform(random.key(i), (K,)),
}

#: These have no rule, so "vmap" plays them.
UNSUPPORTED = {
    "apply": lambda x, m, i, js, key: x.at[i].apply(jnp.negative, mode="drop"),
    "complex": lambda x, m, i, js, key: jnp.abs(jnp.fft.fft(js)),
    "half": lambda x, m, i, js, key: js.astype(jnp.bfloat16) * 3,
    "bitcast": lambda x, m, i, js, key: lax.bitcast_convert_type(i, jnp.uint8),
    "other_keys": lambda x, m, i, js, key: random.uniform(random.key(i, impl="philox4x32"), (K,)),
}

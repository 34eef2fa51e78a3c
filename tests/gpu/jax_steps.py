"""Compiles and trains a small model with JAX, whose ranges have ids in their names. Prints the loss."""

import jax
import jax.numpy as jnp


def loss(weights, batch):
    for layer in weights:
        batch = jnp.tanh(batch @ layer)
    return jnp.mean(batch**2)


@jax.jit
def step(weights, batch):
    return [it - 0.1 * slope for it, slope in zip(weights, jax.grad(loss)(weights, batch), strict=True)]


for size in (32, 64, 128):
    weights, batch = [jnp.eye(size)] * 3, jnp.ones((16, size))
    for _ in range(20):
        weights = step(weights, batch)
print(f"{loss(weights, batch):.4f}", flush=True)

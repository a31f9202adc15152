"""Anneals a small network to swing a pendulum up and hold it there. There are no labels, only a reward."""

import math

import numba
import numpy as np

import metanneal as ma

UNITS = 4
TORQUE = 2.0  # Too weak to lift the pendulum directly: it has to swing.


@numba.njit
def push(weights, angle, speed):
    """A 3-4-1 network. Each unit has a bias, three input weights and one output weight."""
    total = 0.0
    for unit in weights.reshape(UNITS, 5):
        total += unit[4] * math.tanh(
            unit[0] + unit[1] * math.cos(angle) + unit[2] * math.sin(angle) + unit[3] * speed / 4
        )
    return TORQUE * math.tanh(total)


@numba.njit
def swing(weights, angle):
    """Ten seconds from rest at `angle`, where 0 is upright. Returns the mean height and the last one."""
    speed = heights = 0.0
    for _ in range(200):
        speed += 0.05 * (15 * math.sin(angle) + 3 * push(weights, angle, speed))
        angle += 0.05 * speed
        heights += math.cos(angle)
    return heights / 200, math.cos(angle)


@numba.njit
def lost_reward(weights):
    return -sum([swing(weights, angle)[0] for angle in np.linspace(-math.pi, math.pi, 20)]) / 20


problem = ma.Problem(space=ma.use("continuous.box", bounds=[(-4, 4)] * (5 * UNITS)), cost=lost_reward)
result = ma.anneal(problem, steps=4000, chains=2, n_jobs=2, seed=0)
upright = np.mean([swing(result.state, angle)[1] > 0.95 for angle in np.linspace(-3, 3, 50)])
print(result)
print(f"From 50 other starting angles, {upright:.0%} end upright.")
assert upright > 0.8

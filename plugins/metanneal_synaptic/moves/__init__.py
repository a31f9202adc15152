"""Moves on a network's weights, and this plugin's visiting distribution and anisotropy for them."""

from metanneal_synaptic.moves.all_weights import AllWeights
from metanneal_synaptic.moves.anisotropy import ConstantPull
from metanneal_synaptic.moves.extrapolate import Extrapolate
from metanneal_synaptic.moves.gradient import Descend
from metanneal_synaptic.moves.one_weight import OneWeight, Thresholds
from metanneal_synaptic.moves.visiting import Steady

__all__ = ["AllWeights", "ConstantPull", "Descend", "Extrapolate", "OneWeight", "Steady", "Thresholds"]

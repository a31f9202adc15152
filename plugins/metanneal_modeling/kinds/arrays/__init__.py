"""Bits, choices, integers and reals: arrays whose elements take their values independently."""

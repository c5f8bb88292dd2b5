"""Rotations, translations and mirrors, as they act on multivectors."""

import torch

from fraudsieve.trainers.networks.algebra import GRADES, geometric_product


def normal(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def random_motion(mirrors):
    """The product of so many reflections in random planes."""
    motion = (GRADES == 0).double()
    for plane in normal(mirrors, 16, seed=mirrors) * (GRADES == 1):
        motion = geometric_product(motion, plane / plane[2:5].norm())
    return motion


def act(motion, x, odd=False):
    reverse = torch.where((GRADES == 2) | (GRADES == 3), -motion, motion)
    return geometric_product(geometric_product(motion, x * (-1) ** (GRADES * odd)), reverse)

"""Do all balls squeak, or only the blue ones? (Gweon, Tenenbaum and Schulz, 2011)"""

from collections.abc import Mapping

from hunchlab.model.errors import ModelError


def all_squeak(
    blue_share: float, strategies: Mapping[str, float], *, prior: float = 0.5, draws: int = 3
) -> float:
    """P(all balls squeak), once the experimenter has drawn `draws` blue balls that squeak.

    `strategies` gives prior weights to the pools that she may draw from: `any` ball, the
    `squeaky` ones, or the `blue` ones. The rival hypothesis is that only blue balls squeak.
    """
    by_chance = blue_share**draws
    # P(the draws) if all balls squeak, and if only blue ones do.
    likelihoods = {"any": (by_chance, by_chance), "squeaky": (by_chance, 1), "blue": (1, 1)}
    if not (0 < blue_share <= 1 and 0 <= prior <= 1 and draws >= 0):
        raise ModelError("Use a blue_share above 0, a prior from 0 to 1, and 0 or more draws.")
    weights = strategies.values()
    if set(strategies) - set(likelihoods) or min(weights, default=0) < 0 or not any(weights):
        raise ModelError(f"Give weights, not all 0, to some of: {', '.join(likelihoods)}.")
    if_all, if_blue = (
        sum(weight * likelihoods[name][hypothesis] for name, weight in strategies.items())
        for hypothesis in (0, 1)
    )
    return prior * if_all / (prior * if_all + (1 - prior) * if_blue)

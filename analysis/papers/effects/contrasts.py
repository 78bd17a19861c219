"""Six of the effects, each as a difference between the judgments of two questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hunchlab.analysis.papers.effects.network_file import (
    Anchoring,
    ClusterCase,
    NetworkFile,
    Unpacking,
)
from hunchlab.model.chains import Query, Term
from hunchlab.model.network import Focal, Network, NetworkSpace
from hunchlab.model.options import Options

# The sign of each effect in people.
SIGNS = {
    "subadditivity": 1,
    "superadditivity": -1,
    "weak_evidence": -1,
    "dud_alternative": 1,
    "self_generation": 1,
    "anchoring": 1,
}


@dataclass(frozen=True)
class Contrast:
    """An effect is the sum of the `treated` terms minus that of the `control` terms.

    With `complement`, the judgments reported are 1 minus those sums.
    """

    effect: str
    judged: str
    treated_label: str
    control_label: str
    treated: Sequence[Term]
    control: Sequence[Term]
    complement: bool = False


def contrasts(file: NetworkFile, focal: Focal, options: Options) -> Iterator[Contrast]:
    """The contrast of each effect that the file has a question for."""
    network, cases = file.network, file.effects
    if case := cases.subadditivity:
        yield _unpacking("subadditivity", cluster_space(network, case, focal, options), case)
    if case := cases.superadditivity:
        yield _unpacking("superadditivity", cluster_space(network, case, focal, options), case)
    if weak := cases.weak_evidence:
        space = cluster_space(network, weak, focal, options)
        raised = replace(space, network=network.with_prior(weak.disease, weak.prior))
        yield Contrast(
            "weak_evidence",
            f"P({weak.cluster})",
            f"evidence for {weak.disease}",
            "no evidence",
            [Term(raised, Query(network.positions([weak.disease])))],
            [Term(space, Query())],
        )
    if case := cases.dud_alternative:
        duds = _unpacking("dud_alternative", cluster_space(network, case, focal, options), case)
        yield replace(duds, judged=f"1 − {duds.judged}", complement=True)
    if case := cases.self_generation:
        space = cluster_space(network, case, focal, options)
        named = replace(space, diseases=case.examples, packed=space.diseases)
        yield replace(
            _unpacking("self_generation", named, case),
            judged=f"P({' or '.join(case.examples)})",
            treated_label="named by another",
            control_label="self-generated",
        )
    if cases.anchoring:
        yield _anchoring(network, cases.anchoring, options)


def cluster_space(
    network: Network, case: ClusterCase, focal: Focal, options: Options
) -> NetworkSpace:
    return NetworkSpace(network, case.symptoms, network.cluster(case.cluster), focal, options)


def _unpacking(effect: str, space: NetworkSpace, case: Unpacking) -> Contrast:
    return Contrast(
        effect,
        f"P({case.cluster})",
        f"from {' and '.join(case.examples)}",
        "packed",
        [Term(space, Query(space.network.positions(case.examples)))],
        [Term(space, Query(n_packed_chains=len(case.examples)))],
    )


def _anchoring(network: Network, case: Anchoring, options: Options) -> Contrast:
    """The two probabilities are those of single diseases, whatever else is present."""
    first, second = (
        NetworkSpace(network, case.symptoms, [t], "any", options) for t in case.targets
    )
    treated, control = (
        [Term(first, Query((anchor,))), -Term(second, Query((anchor,)))]
        for anchor in network.positions(case.anchors)
    )
    judged = " − ".join(f"P({target})" for target in case.targets)
    treated_label, control_label = (f"from {anchor}" for anchor in case.anchors)
    return Contrast("anchoring", judged, treated_label, control_label, treated, control)

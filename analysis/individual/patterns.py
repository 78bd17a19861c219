"""What people and their fitted models share or do not: means, identities and spread."""

import numpy as np
import pandas as pd

from hunchlab.analysis.event_sets import event_queries
from hunchlab.analysis.individual.fitting import UnitFit
from hunchlab.analysis.individual.results import StudyFits
from hunchlab.analysis.seeding import named_rng
from hunchlab.analysis.stats.identities import identities
from hunchlab.errors import HunchlabError
from hunchlab.experiments.events import parse_event
from hunchlab.model.arrays import Floats
from hunchlab.model.errors import ModelError
from hunchlab.model.interface import Answers

# The column of what people answered, beside one for each model. No model can have this name.
PEOPLE = ""
# Each model answers everybody's trials afresh, up to this often, until it has so many answers.
MAX_REPLAYS, ENOUGH_ANSWERS = 20, 100_000
N_BINS, N_SPREAD_BINS = 21, 10
# A level of the mean with fewer repeated queries than this has no spread worth drawing.
MIN_REPEATED = 5


def stimulus_means(predictions: pd.DataFrame) -> pd.DataFrame:
    """By set, stimulus and participant: their mean answer, and that of each fitted model."""
    keys, models = ["set", "stimulus", "participant"], list(predictions["model"].unique())
    table = predictions.pivot_table("prediction", keys, "model")[models]
    table.insert(0, PEOPLE, predictions.groupby(keys)["judgment"].mean())
    return table


def identity_gaps(study: StudyFits) -> pd.DataFrame:
    """By identity and participant: how far their means, and each model's, are from meeting it."""
    scale = next((model.scale for model in study.models.values() if model.reads_events), None)
    if scale is None:
        return pd.DataFrame()
    phrases = filter(None, study.dataset.judgments["event"].dropna().unique())
    queries = event_queries(phrases, str)
    means = _event_means(study, {query: phrase for phrase, query in queries.items()})
    by_event = {parse_event(phrase): means[phrase] for phrase in means}
    gaps = {}
    for identity, pairs in identities(by_event, scale[1]):
        sums = [
            sum(
                weight * np.prod([by_event[c.event.renamed(pair)] for c in term if c.event], axis=0)
                for term, weight in identity.terms.items()
            )
            for pair in pairs
        ]
        own = pd.DataFrame(np.transpose(sums), means.index).mean(axis=1) - identity.value
        gaps[identity.text] = own.groupby(["participant", "source"]).mean().unstack()
    if not gaps:
        return pd.DataFrame()
    return pd.concat(gaps, names=["identity"])[[PEOPLE, *study.models]].dropna()


def _event_means(study: StudyFits, phrases: dict[object, str]) -> pd.DataFrame:
    """A row for each unit under each source, and a column for each event."""
    rows = []
    for each in study.fits:
        answers, keys = each.unit.answers, (each.unit.participant, str(each.unit))
        predicted = each.fit.model.predict(answers.stimuli)
        for place, mean in zip(*answers.means(), strict=True):
            phrase = phrases[answers.stimuli[place].event]
            rows += [(*keys, PEOPLE, phrase, mean), (*keys, each.name, phrase, predicted[place])]
    table = pd.DataFrame(rows, columns=["participant", "unit", "source", "event", "mean"])
    return table.pivot_table("mean", ["participant", "unit", "source"], "event")


def single_answers(study: StudyFits, seed: int) -> dict[str, pd.DataFrame]:
    """People's answers, and those simulated from their fits. A `cell` is one person's stimulus."""
    first = next(iter(study.models))
    observed = [each.unit.answers for each in study.fits if each.name == first]
    n_replays = min(-(-ENOUGH_ANSWERS // sum(len(each.asked) for each in observed)), MAX_REPLAYS)
    drawn = {PEOPLE: [each.values[np.newaxis] for each in observed]}
    for each in study.fits:
        drawn.setdefault(each.name, []).append(_replay(each, n_replays, seed))
    return {source: _in_cells(observed, values) for source, values in drawn.items()}


def _replay(each: UnitFit, n_replays: int, seed: int) -> Floats:
    (stimuli, asked, _), model = each.unit.answers, each.fit.model
    rng = named_rng(f"{each.name} for {each.unit}", seed)
    try:
        values = model.simulate(stimuli, np.tile(asked, (n_replays, 1)), rng)
    except ModelError as error:
        raise HunchlabError(f"{each.name}: {error}") from None
    return values.clip(*model.scale) if model.scale else values


def _in_cells(observed: list[Answers], drawn: list[Floats]) -> pd.DataFrame:
    cells, first = [], 0
    for (stimuli, asked, _), values in zip(observed, drawn, strict=True):
        cells.append((first + len(stimuli) * np.arange(len(values))[:, None] + asked).ravel())
        first += len(stimuli) * len(values)
    answers = np.concatenate([values.ravel() for values in drawn])
    return pd.DataFrame({"cell": np.concatenate(cells), "answer": answers})


def answer_shares(answers: dict[str, pd.DataFrame], ends: tuple[float, float]) -> pd.DataFrame:
    """The share of each source's answers that is nearest to each of some evenly spaced values."""
    centres = np.linspace(*ends, N_BINS)
    edges = [-np.inf, *(centres[1:] + centres[:-1]) / 2, np.inf]
    shares = {name: np.histogram(t["answer"], edges)[0] / len(t) for name, t in answers.items()}
    return pd.DataFrame(shares, centres)


def repeats(answers: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The `mean` and `var` of each cell that was answered more than once, by `source`."""
    cells = {n: t.groupby("cell")["answer"].agg(["mean", "var"]) for n, t in answers.items()}
    return pd.concat(cells, names=["source"]).dropna().reset_index("source")


def spread_by_mean(repeated: pd.DataFrame, ends: tuple[float, float]) -> pd.DataFrame:
    """Each source's pooled SD of repeated answers, by the level of their mean."""
    width = (ends[1] - ends[0]) / N_SPREAD_BINS or 1
    level = ((repeated["mean"] - ends[0]) // width).clip(0, N_SPREAD_BINS - 1).to_numpy()
    groups = repeated.groupby([ends[0] + (level + 0.5) * width, "source"])["var"]
    spread = (groups.mean() ** 0.5).where(groups.size() >= MIN_REPEATED)
    return spread.unstack()[repeated["source"].unique()]

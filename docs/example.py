"""From a study to its results in Python. Run it in any folder; it writes `results/` there."""

import hunchlab

study = hunchlab.load_study("exp1")

# What the model expects, before any data.
predictions = hunchlab.predict(study, hidden=6, samples=230)
print(predictions.groupby("condition", sort=False)["prediction"].mean().round(1))

# How many participants the planned tests need. Use several hundred simulations for a real plan.
power = hunchlab.power(study, [30, 60], simulations=10)
print(power[["participants", "test", "term", "power", "se", "cost_cents"]].round(2))

# Simulated trials stand in for an export here. `analyze` takes its folder in the same way.
trials = hunchlab.simulate(study, 60, seed=1)
results = hunchlab.analyze(trials, out="results")
print(results.ttests[["term", "estimate", "t", "df", "p_holm", "d"]].round(3))
print(results.mixed[["term", "estimate", "se", "df", "p"]].round(3))
print(results.fit[["hidden", "samples", "samples_low", "samples_high"]])

# Any other mixed model, in lme4's syntax.
by_order = hunchlab.analyze(trials, formula="judgment ~ condition + trial + (condition | item)")
print(by_order.mixed[["term", "estimate", "p"]].round(3))
print(f"The report is {results.report}")

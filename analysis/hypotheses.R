# Hypotheses, which are written to r-hypotheses.csv. They need the BayesFactor package.

suppressPackageStartupMessages(library(BayesFactor))

# Each participant's mean over the pairs of events that they have.
over_pairs <- function(...) rowMeans(cbind(...), na.rm = TRUE)

# The p-value in the stated direction, and that of two one-sided tests of equivalence.
directed <- function(estimate, se, df, alternative, bound) {
  t <- estimate / se
  p <- switch(alternative, two.sided = 2 * pt(-abs(t), df), greater = pt(-t, df), less = pt(t, df))
  list(estimate = estimate, se = se, df = df, t = t, p = p,
       p_equivalence = pt((abs(estimate) - bound) / se, df))
}

# ttestBF takes two samples at most. For more, this integrates the same prior over the
# noncentral t of their contrast, with a pooled variance.
bayes_factor <- function(samples, weights, alternative) {
  ends <- switch(alternative, two.sided = c(-Inf, Inf), greater = c(0, Inf), less = c(-Inf, 0))
  if (length(samples) <= 2) {
    second <- if (length(samples) == 2) -samples[[2]]
    interval <- if (alternative != "two.sided") ends
    return(extractBF(suppressMessages(ttestBF(samples[[1]], second, nullInterval = interval)))$bf[1])
  }
  sizes <- lengths(samples)
  df <- sum(sizes - 1)
  spread <- sum(weights^2 / sizes)
  pooled <- sum((sizes - 1) * sapply(samples, var) / weights^2) / df
  t <- sum(sapply(samples, mean)) / sqrt(pooled * spread)
  scale <- sqrt(0.5) * sum(weights) / 2 / sqrt(spread)
  density <- function(ncp) suppressWarnings(dt(t, df, ncp)) * dcauchy(ncp, scale = scale)
  area <- integrate(density, max(ends[1], -2 * abs(t) - 20), min(ends[2], 2 * abs(t) + 20), abs.tol = 0)
  area$value / diff(pcauchy(ends)) / dt(t, df)
}

# Rounding lets equal means tie. The test is exact for small samples without ties or zeros.
rank_test <- function(samples, alternative) {
  if (length(samples) > 2) return(list(statistic = NA, p.value = NA))
  first <- round(samples[[1]], 9)
  second <- if (length(samples) == 2) -round(samples[[2]], 9)
  values <- if (is.null(second)) c(abs(first), 0) else c(first, second)
  exact <- max(lengths(samples)) < 50 && !anyDuplicated(values)
  wilcox.test(first, second, alternative, exact = exact)
}

# Each of `groups` is a list of weighted terms that the same people supply. Anyone who lacks one of
# them, or has a term of another group, is left out. `in_model` is the mixed model's estimate, se
# and df of the same sum.
hypothesis <- function(study, term, value, alternative, bound, groups, weights, in_model = NULL) {
  groups <- lapply(groups, function(terms) do.call(cbind, terms))
  alone <- Reduce(`+`, lapply(groups, function(terms) rowSums(!is.na(terms)) > 0)) == 1
  samples <- lapply(groups, function(terms) as.vector(na.omit(rowSums(terms)[alone])))
  samples[[1]] <- samples[[1]] - value
  shares <- sapply(samples, var) / lengths(samples)
  df <- sum(shares)^2 / sum(shares^2 / (lengths(samples) - 1))
  test <- directed(sum(sapply(samples, mean)), sqrt(sum(shares)), df, alternative, bound)
  model <- if (is.null(in_model)) rep(NA, 3) else unname(in_model)
  mixed <- directed(model[1] - value, model[2], model[3], alternative, bound)
  ranks <- rank_test(samples, alternative)
  record("hypotheses", study, term, test, bf10 = bayes_factor(samples, weights, alternative),
         rank_statistic = ranks$statistic, rank_p = ranks$p.value,
         setNames(mixed, paste0("mixed_", names(mixed))))
}

# Repeats the tests of the Hunchlab report in this folder. Run it with `Rscript analysis.R`, or
# source it with this folder as the working directory. It needs the lmerTest package.
#
# It reads the trials that remained after exclusions, prints the results, and writes them to
# r-ttests.csv, r-mixed.csv and so on. The tests themselves are at the end.

suppressPackageStartupMessages(library(lmerTest))

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- if (length(script)) dirname(gsub("~+~", " ", script, fixed = TRUE)) else "."
trials <- read.csv(file.path(folder, "analysed-trials.csv"), colClasses = "character",
                   na.strings = "", check.names = FALSE, encoding = "UTF-8")
studies <- list()
models <- list()
grids <- list()
results <- list()

add_study <- function(study, outcome, condition, numbers, factors) {
  rows <- trials[trials$study == study, ]
  rows$participant <- factor(rows$participant)
  if ("item" %in% names(rows)) rows$item <- factor(rows$item)
  for (name in numbers) rows[[name]] <- as.numeric(rows[[name]])
  for (name in names(factors)) rows[[name]] <- factor(rows[[name]], levels = factors[[name]])
  rows$.outcome <- rows[[outcome]]
  rows$.condition <- rows[[condition]]
  studies[[study]] <<- rows
}

derive <- function(study, add_columns) studies[[study]] <<- add_columns(studies[[study]])

add_indicator <- function(study, column, condition) {
  studies[[study]][[column]] <<- as.numeric(studies[[study]]$.condition == condition)
}

record <- function(.name, ...) {
  results[[.name]] <<- rbind(results[[.name]], data.frame(..., row.names = NULL))
}

# Each participant's mean over the matching trials, or NA if there are none. Anyone
# with answers in the condition `.apart_from` is left out, which keeps two samples independent.
means <- function(.study, ..., .apart_from = NULL) {
  rows <- studies[[.study]]
  rows <- rows[!rows$participant %in% rows$participant[rows$.condition %in% .apart_from], ]
  where <- list(...)
  for (name in names(where)) rows <- rows[rows[[name]] %in% where[[name]], ]
  tapply(rows$.outcome, rows$participant, mean)
}

# Tests whether the means of one or more independent samples of scores add up to zero.
t_test <- function(study, analysis, term, ..., groups_averaged = 1) {
  samples <- lapply(list(...), function(scores) as.vector(scores[!is.na(scores)]))
  estimate <- sum(sapply(samples, mean))
  variances <- sapply(samples, var)
  if (length(samples) <= 2) {
    test <- t.test(samples[[1]], if (length(samples) == 2) -samples[[2]])
    se <- test$stderr
    df <- unname(test$parameter)
  } else {
    # t.test takes two samples at most. This is Welch's formula for any number.
    shares <- variances / lengths(samples)
    se <- sqrt(sum(shares))
    df <- sum(shares)^2 / sum(shares^2 / (lengths(samples) - 1))
  }
  margin <- qt(0.975, df) * se
  record("ttests", study, analysis, term, estimate, se, df, t = estimate / se,
         p = 2 * pt(-abs(estimate / se), df), ci_low = estimate - margin,
         ci_high = estimate + margin, d = estimate / sqrt(mean(variances)) / groups_averaged)
}

# lme4's own search can stop on a bound, short of the best fit, when a fit is singular. The
# likelihood ignores the sign of each column of a Cholesky factor, so search without the bounds
# and fix the signs afterwards.
unbounded_bobyqa <- function(par, fn, lower, upper, control = list(), ...) {
  found <- minqa::bobyqa(par, fn, control = list(rhobeg = 0.2, rhoend = 2e-7, maxfun = 1e5))
  signs <- ifelse(found$par[lower == 0] < 0, -1, 1)
  list(par = found$par * signs[cumsum(lower == 0)], fval = found$fval, conv = found$ierr)
}

fit <- function(study, formula, reml, columns = all.vars(as.formula(formula)), logistic = FALSE) {
  rows <- droplevels(na.omit(studies[[study]][columns]))
  if (logistic) return(fit_logistic(rows, formula))
  if (!grepl("|", formula, fixed = TRUE)) return(lm(as.formula(formula), rows))
  fitter <- if (reml) lmerTest::lmer else lme4::lmer
  fitter(as.formula(formula), rows, REML = reml, control = lmerControl(unbounded_bobyqa))
}

# Where no Satterthwaite's approximation applies. A logistic model's tests are z-tests.
plain_df <- function(model) if (family(model)$family == "binomial") Inf else df.residual(model)

# A study's first model is its main one, to which the F tests and the marginal means belong.
mixed_model <- function(study, formula, ...) {
  model <- fit(study, formula, reml = TRUE, ...)
  if (is.null(models[[study]])) models[[study]] <<- model
  table <- coef(summary(model))
  if (ncol(table) == 4) table <- cbind(table, plain_df(model))[, c(1, 2, 5, 3, 4), drop = FALSE]
  colnames(table) <- c("estimate", "se", "df", "t", "p")
  record("mixed", study, term = rownames(table), table, formula)
}

analysed_rows <- function(study) {
  droplevels(na.omit(studies[[study]][all.vars(formula(models[[study]]))]))
}

# Type III. In an ordinary linear model, that is dropping each term under sum-to-zero contrasts.
f_tests <- function(study) {
  model <- models[[study]]
  if (!length(attr(terms(model), "term.labels"))) return(invisible())
  if (inherits(model, "lm")) {
    sums <- if (length(model$xlevels)) lapply(model$xlevels, function(levels) "contr.sum")
    table <- drop1(lm(formula(model), analysed_rows(study), contrasts = sums), . ~ ., test = "F")[-1, ]
    table$NumDF <- table$Df
    table$DenDF <- df.residual(model)
  } else {
    table <- anova(model, type = 3)
  }
  record("anova", study, term = rownames(table), f = table$`F value`, df1 = table$NumDF,
         df2 = table$DenDF, p = table$`Pr(>F)`)
}

coefficients_of <- function(model) na.omit(if (inherits(model, "lm")) coef(model) else fixef(model))

# Every combination of the factors' levels, with the covariates at their means, as in emmeans.
reference_grid <- function(study, factors, covariates) {
  model <- models[[study]]
  rows <- analysed_rows(study)
  values <- c(lapply(rows[factors], function(x) sort(unique(x))), lapply(rows[covariates], mean))
  cells <- expand.grid(c(values, .grid = 1))
  columns <- model.matrix(delete.response(terms(model)), cells)
  grids[[study]] <<- list(cells = cells, columns = columns[, names(coefficients_of(model)), drop = FALSE])
}

# The weights on the coefficients that give a cell's mean, averaged over the factors that it omits.
marginal <- function(study, cell) {
  grid <- grids[[study]]
  chosen <- rep(TRUE, nrow(grid$cells))
  for (name in names(cell)) chosen <- chosen & grid$cells[[name]] == cell[[name]]
  colMeans(grid$columns[chosen, , drop = FALSE])
}

model_test <- function(study, weights) {
  model <- models[[study]]
  covariance <- as.matrix(vcov(model))[names(weights), names(weights)]
  df <- if (inherits(model, "lmerModLmerTest")) contest1D(model, weights)$df else plain_df(model)
  c(estimate = sum(weights * coefficients_of(model)),
    se = sqrt(drop(weights %*% covariance %*% weights)), df = df)
}

cell_name <- function(cell) paste(names(cell), unlist(cell), sep = " = ", collapse = ", ")

marginal_mean <- function(study, cell) {
  record("marginal-means", study, cell = cell_name(cell), t(model_test(study, marginal(study, cell))))
}

marginal_contrast <- function(study, factor, level, reference, held) {
  at <- function(level) marginal(study, c(held, setNames(list(level), factor)))
  test <- as.list(model_test(study, at(level) - at(reference)))
  record("marginal-contrasts", study, factor, level, reference, held = cell_name(held), test,
         p = 2 * pt(-abs(test$estimate / test$se), test$df))
}

likelihood_ratio <- function(study, analysis, term, full, reduced, columns, ...) {
  with <- logLik(fit(study, full, FALSE, columns, ...))
  without <- logLik(fit(study, reduced, FALSE, columns, ...))
  chi2 <- max(2 * (as.numeric(with) - as.numeric(without)), 0)
  df <- attr(with, "df") - attr(without, "df")
  record("likelihood-ratios", study, analysis, term, chi2, df, p = pchisq(chi2, df, lower.tail = FALSE))
}

report <- function() {
  for (name in names(results)) {
    table <- results[[name]]
    if (name == "ttests") {
      holm <- function(p) p.adjust(p, "holm")
      table$p_holm <- ave(table$p, table$study, table$analysis, FUN = holm)
    }
    write.csv(table, file.path(folder, paste0("r-", name, ".csv")), row.names = FALSE)
    cat("\n", name, "\n", sep = "")
    print(table[setdiff(names(table), "formula")], digits = 4, row.names = FALSE)
  }
}

# Repeats the tests of the Hunchlab report in this folder. Run it with `Rscript analysis.R`, or
# source it with this folder as the working directory. It needs the lmerTest package.
#
# It reads the trials that remained after exclusions, prints the results, and writes them to
# r-ttests.csv, r-mixed.csv and r-likelihood-ratios.csv. The tests themselves are at the end.

suppressPackageStartupMessages(library(lmerTest))

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- if (length(script)) dirname(gsub("~+~", " ", script, fixed = TRUE)) else "."
trials <- read.csv(file.path(folder, "analysed-trials.csv"), colClasses = "character",
                   na.strings = "", check.names = FALSE, encoding = "UTF-8")
studies <- list()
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
t_test <- function(study, analysis, term, ...) {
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
         ci_high = estimate + margin, d = estimate / sqrt(mean(variances)))
}

# lme4's own search can stop on a bound, short of the best fit, when a fit is singular. The
# likelihood ignores the sign of each column of a Cholesky factor, so search without the bounds
# and fix the signs afterwards.
unbounded_bobyqa <- function(par, fn, lower, upper, control = list(), ...) {
  found <- minqa::bobyqa(par, fn, control = list(rhobeg = 0.2, rhoend = 2e-7, maxfun = 1e5))
  signs <- ifelse(found$par[lower == 0] < 0, -1, 1)
  list(par = found$par * signs[cumsum(lower == 0)], fval = found$fval, conv = found$ierr)
}

fit <- function(study, formula, reml, columns = all.vars(as.formula(formula))) {
  rows <- droplevels(na.omit(studies[[study]][columns]))
  fitter <- if (reml) lmerTest::lmer else lme4::lmer
  fitter(as.formula(formula), rows, REML = reml, control = lmerControl(unbounded_bobyqa))
}

mixed_model <- function(study, formula) {
  table <- coef(summary(fit(study, formula, reml = TRUE)))
  colnames(table) <- c("estimate", "se", "df", "t", "p")
  record("mixed", study, term = rownames(table), table, formula)
}

likelihood_ratio <- function(study, analysis, term, full, reduced, columns) {
  test <- anova(fit(study, reduced, FALSE, columns), fit(study, full, FALSE, columns))[2, ]
  record("likelihood-ratios", study, analysis, term, chi2 = test$Chisq, df = test$Df,
         p = test$`Pr(>Chisq)`)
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

# Logistic models, the tests of a question's options, and the reliability of scales.

# lme4's default tolerance leaves the deviance a little off. On a singular fit it also skips the
# Hessian and takes the variances as known, which shrinks the standard errors.
fit_logistic <- function(rows, formula) {
  if (!grepl("|", formula, fixed = TRUE)) {
    return(glm(as.formula(formula), binomial, rows, control = list(epsilon = 1e-12)))
  }
  control <- glmerControl("bobyqa", tolPwrss = 1e-12, calc.derivs = FALSE, optCtrl = list(maxfun = 1e5))
  model <- glmer(as.formula(formula), rows, binomial, control = control)
  deviance <- glmer(as.formula(formula), rows, binomial, control = control, devFunOnly = TRUE)
  # The deviance has small jumps, which shorter steps would magnify.
  theta <- getME(model, "theta")
  steps <- list(ndeps = c(rep(0.01, length(theta)), 0.1 * sqrt(diag(as.matrix(vcov(model))))))
  model@optinfo$derivs <- list(Hessian = optimHess(c(theta, fixef(model)), deviance, control = steps))
  model
}

# Type III: each term's coefficients under sum-to-zero contrasts. F is chi-squared over its df.
wald_tests <- function(study) {
  model <- models[[study]]
  rows <- analysed_rows(study)
  fixed <- delete.response(terms(model))
  frame <- model.frame(fixed, rows)
  factors <- names(frame)[!vapply(frame, is.numeric, TRUE)]
  sums <- model.matrix(fixed, frame, if (length(factors)) sapply(factors, function(name) "contr.sum", simplify = FALSE))
  to_sums <- qr.coef(qr(sums), model.matrix(fixed, frame))
  for (number in seq_along(labels(fixed))) {
    weights <- to_sums[attr(sums, "assign") == number, , drop = FALSE]
    effects <- weights %*% coefficients_of(model)
    chi2 <- drop(t(effects) %*% solve(weights %*% as.matrix(vcov(model)) %*% t(weights), effects))
    record("anova", study, term = labels(fixed)[number], f = chi2 / nrow(weights),
           df1 = nrow(weights), df2 = Inf, p = pchisq(chi2, nrow(weights), lower.tail = FALSE))
  }
}

# Hypotheses about proportions are tested in the linear model of the same formula.
model_of_means <- function(study, formula) models[[study]] <<- fit(study, formula, reml = TRUE)

answers_to <- function(study, question) {
  rows <- read.csv(file.path(folder, "analysed-answers.csv"), colClasses = "character",
                   na.strings = "", check.names = FALSE, encoding = "UTF-8")
  rows <- rows[rows$study == study & rows$question == question, ]
  rows$value <- as.numeric(rows$value)
  rows
}

# A row for each participant and a column for each option, and then any further dimension.
option_means <- function(rows, ...) tapply(rows$value, list(rows$participant, rows$option, ...), mean)

# Pillai's trace is the sum of the squared canonical correlations.
score_test <- function(y, x, centre) {
  y <- zapsmall(y, 12)
  found <- cancor(x, y, xcenter = centre, ycenter = centre)
  c((nrow(y) - centre) * sum(found$cor^2), ncol(found$xcoef) * ncol(found$ycoef))
}

option_test <- function(study, question, factor, test) {
  rows <- answers_to(study, question)
  if (factor != "") rows <- rows[!is.na(rows[[paste0("by_", factor)]]), ]
  means <- option_means(rows)
  levels <- rows[[paste0("by_", factor)]]
  against_zero <- function(y) score_test(y, matrix(1, nrow(y)), FALSE)
  classical <- function(found) c(found$statistic, found$parameter)
  found <- switch(test,
    Pearson = classical(suppressWarnings(chisq.test(colSums(means)))),
    Cochran = , Friedman = classical(friedman.test(means)),
    "equal means" = against_zero(means - rowMeans(means)),
    "between participants" = {
      group <- levels[match(rownames(means), rows$participant)]
      score_test(means, model.matrix(~ 0 + group), TRUE)
    },
    "within participants" = {
      cells <- option_means(rows, levels)
      against_zero(na.omit(matrix(c(cells[, , -1]) - c(cells[, , 1]), nrow(cells))))
    })
  record("option-tests", study, question, factor, test, chi2 = found[1], df = found[2],
         p = pchisq(found[1], found[2], lower.tail = FALSE))
}

reliability <- function(study, scale) {
  parts <- na.omit(option_means(answers_to(study, paste("scale", scale))))
  k <- ncol(parts)
  record("scales", study, scale, alpha = k / (k - 1) * (1 - sum(diag(var(parts))) / sum(var(parts))))
}

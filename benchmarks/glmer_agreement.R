# Usage: Rscript glmer_agreement.R FOLDER. Each of its folders holds trials.csv and formula.txt, and
# gets glmer's fits: with every default, and with only a tighter tolerance for the random effects.
suppressPackageStartupMessages(library(lme4))

for (folder in list.dirs(commandArgs(TRUE)[1], recursive = FALSE)) {
  trials <- read.csv(file.path(folder, "trials.csv"), stringsAsFactors = TRUE)
  formula <- as.formula(readLines(file.path(folder, "formula.txt")))
  fitted <- function(control) {
    model <- glmer(formula, trials, binomial, control = control)
    data.frame(estimate = fixef(model), se = sqrt(diag(as.matrix(vcov(model)))),
               deviance = -2 * as.numeric(logLik(model)))
  }
  write.csv(fitted(glmerControl()), file.path(folder, "default.csv"))
  write.csv(fitted(glmerControl(tolPwrss = 1e-12, calc.derivs = TRUE)), file.path(folder, "tight.csv"))
}

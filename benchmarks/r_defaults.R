# Usage: Rscript r_defaults.R FOLDER. Each of its folders holds trials.csv and formula.txt, and gets
# the F tests and marginal means that lmerTest and emmeans give with their default optimiser.
suppressPackageStartupMessages({library(lmerTest); library(emmeans)})
emm_options(lmer.df = "satterthwaite", lmerTest.limit = Inf, msg.interaction = FALSE)

for (folder in list.dirs(commandArgs(TRUE)[1], recursive = FALSE)) {
  trials <- read.csv(file.path(folder, "trials.csv"), stringsAsFactors = TRUE)
  model <- lmer(as.formula(readLines(file.path(folder, "formula.txt"))), trials)
  tests <- anova(model)
  means <- as.data.frame(emmeans(model, all.vars(delete.response(terms(model)))))
  write.csv(data.frame(f = tests$`F value`, df2 = tests$DenDF, term = rownames(tests),
                       criterion = REMLcrit(model)), file.path(folder, "anova.csv"))
  write.csv(means, file.path(folder, "means.csv"))
}

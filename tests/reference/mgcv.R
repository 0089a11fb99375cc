# Reference values from R's mgcv. From the project's root: Rscript tests/reference/mgcv.R
# An argument sets another seed, to try the comparison on fresh data.
suppressMessages({library(mgcv); library(jsonlite)})
set.seed(as.integer(c(commandArgs(TRUE), 1)[1]))

simulate <- function(n, margin = 0) {
  spread <- function() runif(n, -margin, 1 + margin)
  d <- data.frame(x = spread(), z = spread(), u = spread(), v = spread(), hour = 24 * spread())
  d$f <- sample(c("a", "b", "c"), n, TRUE)
  d$g <- sample(paste0("g", 1:12), n, TRUE)
  d$h <- sample(paste0("h", 1:8), n, TRUE)
  d$trials <- sample(3:12, n, TRUE)
  d$w <- runif(n, 0.5, 3)
  d$big <- round(1.6e9 + 3e8 * d$x)
  d$skewed <- exp(3 * d$z)
  d$gappy <- ifelse(runif(n) < 0.1 & margin == 0, NA, d$u)
  eta <- with(d, sin(6 * x) + 3 * (z - 0.5)^2 + 0.5 * u + 0.4 * (f == "b") * cos(4 * x) +
    0.3 * (f == "c") + 0.3 * sin(pi * hour / 12) + 0.3 * sin(match(g, paste0("g", 1:12))) +
    2 * (x - 0.5) * (z - 0.5))
  d$y <- eta + rnorm(n, sd = 0.5)
  d$pos <- rgamma(n, 6, 6 / exp(1 + eta / 2))
  d$count <- rpois(n, exp(1.5 + eta / 2))
  d$events <- rpois(n, d$trials * exp(eta / 2 - 1))
  d$over <- rnbinom(n, size = 3, mu = exp(1 + eta / 1.5))
  d$hit <- rbinom(n, 1, plogis(1.3 * eta - 0.7))
  d$answer <- c("no", "yes")[d$hit + 1]
  d$wins <- rbinom(n, d$trials, plogis(eta - 0.5))
  numeric <- sapply(d, is.numeric)
  d[numeric] <- round(d[numeric], 4)
  d$share <- d$wins / d$trials
  d
}
through_csv <- function(d, name) {
  path <- file.path("tests/reference", name)
  write.csv(d, path, row.names = FALSE, quote = FALSE)
  read.csv(path, stringsAsFactors = TRUE)
}
data <- through_csv(simulate(400), "mgcv_data.csv")
new <- through_csv(simulate(25, margin = 0.15), "mgcv_new.csv")

model <- function(formula, ...) c(list(formula = formula), list(...))
models <- list(
  model("y ~ s(x)"),
  model("y ~ s(x) + s(z) + s(u) + s(v)"),
  model("y ~ s(x, k = 30) + s(z, m = 3)"),
  model("y ~ s(x, m = 1) + f"),
  model("y ~ s(x, z)"),
  model("y ~ s(x, z, k = 40, m = 3) + u"),
  model("y ~ s(x, z, u, k = 50)"),
  model("y ~ s(x, bs = 'ts') + s(z, bs = 'ts')"),
  model("y ~ s(x, z, bs = 'ts')"),
  model("y ~ s(x, bs = 'cr') + s(skewed, bs = 'cr', k = 15)"),
  model("y ~ s(x, bs = 'cs') + s(z, bs = 'cs')"),
  model("y ~ s(x) + s(hour, bs = 'cc')"),
  model("y ~ s(x) + s(hour, bs = 'cc', k = 8)", knots = list(hour = c(0, 24))),
  model("y ~ s(x, bs = 'cr', k = 6)", knots = list(x = c(0.05, 0.2, 0.4, 0.6, 0.8, 0.95))),
  model("y ~ s(x, k = 8)", knots = list(x = seq(0, 1, 0.1))),
  model("y ~ s(x, bs = 'ps', k = 15)", knots = list(x = c(-0.5, 1.5))),
  model("y ~ s(x, bs = 'ps', m = c(2, 1)) + s(z, bs = 'ps', m = 3, k = 12)"),
  model("y ~ s(x) + s(g, bs = 're')"),
  model("y ~ s(x) + s(g, bs = 're') + s(g, u, bs = 're') + s(f, bs = 're')"),
  model("y ~ te(x, z)"),
  model("y ~ te(x, z, bs = c('ps', 'cr'), k = c(7, 4))"),
  model("y ~ te(x, hour, bs = c('tp', 'cc'), k = 6) + s(z)", knots = list(hour = c(0, 24))),
  model("y ~ te(x, z, u, k = c(5, 3, 3))"),
  model("y ~ te(x, z, u, d = c(2, 1), k = c(15, 3))"),
  model("y ~ s(x) + s(z) + ti(x, z)"),
  model("y ~ ti(x, k = 8) + ti(z) + ti(x, z, bs = 'ps')"),
  model("y ~ f + s(x, by = f) + s(z)"),
  model("y ~ f + s(x, by = f, id = 1)"),
  model("y ~ f + te(x, z, by = f, k = c(5, 3))"),
  model("y ~ s(x, id = 'a') + s(z, id = 'a')"),
  model("y ~ s(z) + s(x, by = w)"),
  model("y ~ s(x) + s(z) + s(u)", select = TRUE),
  model("y ~ te(x, z)", select = TRUE),
  model("y ~ s(x, z) + s(g, bs = 're')", select = TRUE),
  model("y ~ f * u + s(x) + poly(z, 2)"),
  model("y ~ 0 + f + f:u + I(z^2) + s(x)"),
  model("y ~ f/u + (z + v + w)^2 - v:w + factor(trials > 6) + s(x)"),
  model("y ~ f + u"),
  model("y ~ s(big) + s(gappy)"),
  model("y ~ s(big, bs = 'cr') + s(gappy, bs = 'ps')"),
  model("y ~ te(big, z)"),
  model("log(pos) ~ s(x) + s(log(skewed))", weights = "w"),
  model("y ~ s(x) + s(z)", sp = c(0.01, -1)),
  model("y ~ s(x, bs = 'cr', sp = 5) + te(z, u, sp = c(2, 30))"),
  model("y ~ s(x, k = 6, fx = TRUE) + s(z)"),
  model("y ~ s(x) + s(z) + f", method = "ML"),
  model("y ~ te(x, z) + s(g, bs = 're')", method = "ML"),
  model("y ~ s(x) + s(z)", method = "GCV.Cp", weights = "w"),
  model("y ~ te(x, z)", method = "GACV.Cp"),
  model("pos ~ s(x) + s(z)", link = "log"),
  model("pos ~ s(x) + s(z)", link = "inverse"),
  model("hit ~ s(x) + s(z) + f", family = "binomial"),
  model("answer ~ s(x, bs = 'cr') + u", family = "binomial", link = "probit"),
  model("I(y > 0.5) ~ s(x) + s(z)", family = "binomial", link = "cloglog", method = "ML"),
  model("share ~ s(x) + s(z)", family = "binomial", weights = "trials"),
  model("share ~ s(x) + s(z)", family = "binomial", weights = "trials", link = "cauchit"),
  model("cbind(wins, trials - wins) ~ te(x, z)", family = "binomial", method = "GCV.Cp"),
  model("share ~ s(x) + s(z)", family = "binomial", weights = "trials", link = "probit", method = "GCV.Cp"),
  model("count ~ s(x) + s(z) + s(g, bs = 're')", family = "poisson"),
  model("events ~ s(x) + s(z) + offset(log(trials))", family = "poisson", select = TRUE),
  model("count ~ s(x) + s(z)", family = "poisson", link = "sqrt", method = "GACV.Cp"),
  model("count ~ s(x) + u", family = "poisson", link = "identity", weights = "w"),
  model("pos ~ s(x) + s(z)", family = "gamma"),
  model("pos ~ s(x) + s(z)", family = "gamma", link = "log", weights = "w"),
  model("pos ~ s(x) + s(z)", family = "gamma", link = "log", method = "GCV.Cp"),
  model("pos ~ s(x) + s(z)", family = "gamma", link = "log", method = "GACV.Cp"),
  model("pos ~ s(x) + f", family = "gamma", link = "identity", method = "ML"),
  model("over ~ s(x) + s(z)", family = "nb"),
  model("over ~ f + s(x, by = f) + offset(log(w))", family = "nb", method = "ML"),
  model("over ~ s(x) + u", family = "nb", link = "sqrt", weights = "w"),
  model("over ~ s(x) + s(z)", family = "nb", theta = 2)
)

fit <- function(m) {
  m <- modifyList(list(family = "gaussian", method = "REML", select = FALSE), m)
  maker <- if (m$family == "gamma") "Gamma" else m$family
  data$prior <- if (is.null(m$weights)) 1 else data[[m$weights]]
  # At its default tolerance mgcv stops early on the way to an infinite smoothing parameter, where
  # the corrected AIC can still be moving.
  gam(as.formula(m$formula), do.call(maker, m[intersect(names(m), c("link", "theta"))]), data,
      weights = prior, method = m$method, select = m$select, knots = m$knots, sp = m[["sp"]],
      control = list(newton = list(conv.tol = 1e-9)))
}
describe <- function(m) {
  b <- fit(m)
  s <- summary(b)
  at_new <- predict(b, new, type = "response", se.fit = TRUE)
  list(call = m, fitted = head(fitted(b), 40), sd = sd(fitted(b)), score = b$gcv.ubre[[1]],
       aic = AIC(b), scale = b$sig2, r2_adj = s$r.sq, deviance_explained = s$dev.expl,
       smooths = I(as.character(rownames(s$s.table))), table = unname(s$s.table),
       coefficients = I(rownames(s$p.table)), parametric = unname(s$p.table),
       new = as.vector(at_new$fit), new_se = as.vector(at_new$se.fit))
}

small <- fit(model("y ~ s(x) + z"))
large <- fit(model("y ~ f + s(x) + s(z) + s(u, v, k = 12)"))
counts <- lapply(c("count ~ s(x)", "count ~ s(x) + s(z)"), function(f) fit(model(f, family = "poisson")))
terms <- predict(large, new, type = "terms", se.fit = TRUE)
pdf(NULL)
drawn <- plot(large, seWithMean = TRUE, n = 10)[[2]]
write_json(list(
  version = as.character(packageVersion("mgcv")),
  models = lapply(models, describe),
  anova_f = unlist(anova(small, large, test = "F")[2, ], use.names = FALSE),
  anova_chisq = unlist(anova(counts[[1]], counts[[2]], test = "Chisq")[2, ], use.names = FALSE),
  concurvity = unname(t(concurvity(large)[, -1])),
  k_index = unname(k.check(large)[, 3]),
  terms = unname(terms$fit), terms_se = unname(terms$se.fit),
  with_mean = list(x = drawn$x, se = drawn$se / qnorm(0.975))
), "tests/reference/mgcv.json", digits = I(7), auto_unbox = TRUE)

# Reference values from R's fda. From the project's root: Rscript tests/reference/fda.R
suppressMessages({library(fda); library(jsonlite)})

wide <- function(name, skip, rows = TRUE) {
  table <- read.csv(file.path("data", paste0(name, ".csv")), check.names = FALSE)[rows, -(1:skip)]
  list(t = as.numeric(names(table)), y = t(as.matrix(table)))
}
weather <- wide("canadian_weather", 4, 1:35)
rain <- wide("canadian_weather", 4, 36:70)
heights <- wide("growth", 2)
spectra <- wide("tecator", 4, 1:40)

make_basis <- function(spec) {
  if (spec$kind == "fourier") create.fourier.basis(spec$domain, spec$n_basis, spec$period)
  else create.bspline.basis(range(spec$breaks), norder = spec$order, breaks = spec$breaks)
}
fourier <- function(n, period = 364) list(kind = "fourier", domain = c(1, 365), n_basis = n, period = period)
spline <- function(breaks, order = 4) list(kind = "bspline", breaks = breaks, order = order)

smoothing_case <- function(data, name, spec, lam, order = 2, gaps = NULL) {
  seen <- setdiff(seq_along(data$t), gaps)
  fit <- smooth.basis(data$t[seen], data$y[seen, ], fdPar(make_basis(spec), order, lam))
  grid <- seq(min(data$t), max(data$t), length.out = 23)
  pca <- pca.fd(fit$fd, 3)
  # pca.fd integrates numerically, so solve its eigenproblem with fda's exact Gram matrix too.
  root <- chol(eval.penalty(fit$fd$basis, 0))
  exact <- prcomp(t(root %*% fit$fd$coefs), rank. = 3)
  list(data = name, n_curves = ncol(data$y), basis = spec, lam = lam, penalty_order = order,
       gaps = I(as.integer(gaps) - 1L), grid = grid, df = fit$df, gcv = unname(fit$gcv[1:4]),
       values = t(eval.fd(grid, fit$fd[1:4])), slopes = t(eval.fd(grid, fit$fd[1:4], 1)),
       variance = diag(eval.bifd(grid, grid, var.fd(fit$fd))), explained = pca$varprop,
       components = t(eval.fd(grid, pca$harmonics)), exact_scores = unname(exact$x[1:4, ]),
       exact_components = t(eval.basis(grid, fit$fd$basis) %*% solve(root, exact$rotation)))
}

# R's penalised regression, with the intercept as a constant function. fRegress needs a domain
# that starts at zero, so time is the day less one.
regression_case <- function(lam) {
  curves <- smooth.basis(weather$t - 1, weather$y, create.fourier.basis(c(0, 364), 21))$fd
  y <- log10(colSums(rain$y))
  betas <- list(fdPar(create.constant.basis(c(0, 364))),
                fdPar(create.fourier.basis(c(0, 364), 11), 2, lam))
  fit <- fRegress(y, list(rep(1, 35), curves), betas)
  grid <- seq(0, 364, length.out = 23)
  list(lam = lam, grid = grid, fitted = as.vector(fit$yhatfdobj), df = fit$df,
       beta = as.vector(eval.fd(grid, fit$betaestlist[[2]]$fd)))
}

write_json(list(
  version = as.character(packageVersion("fda")),
  smoothing = list(
    smoothing_case(weather, "temperature", fourier(5), 0),
    smoothing_case(weather, "temperature", fourier(65), 1e3),
    smoothing_case(weather, "temperature", spline(seq(1, 365, length.out = 30)), 50, gaps = c(40:75, 200)),
    smoothing_case(rain, "precipitation", fourier(31), 1e5),
    smoothing_case(heights, "growth", spline(seq(1, 18, length.out = 13)), 0.1),
    smoothing_case(heights, "growth", spline(heights$t, 6), 0.01, order = 4),
    smoothing_case(spectra, "tecator", spline(seq(850, 1050, length.out = 40)), 1)
  ),
  regression = lapply(c(1e6, 1e9), regression_case)
), "tests/reference/fda.json", digits = I(12), auto_unbox = TRUE)

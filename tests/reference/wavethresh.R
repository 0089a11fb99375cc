# Reference values from R's wavethresh. From the project's root: Rscript tests/reference/wavethresh.R
suppressMessages({library(wavethresh); library(jsonlite)})
set.seed(1)

case <- function(x, y, number, type = "hard") {
  grid <- makegrid((x - min(x)) / diff(range(x)), y)
  coefficients <- irregwd(grid, filter.number = number, family = "DaubExPhase")
  fit <- wr(threshold(coefficients, policy = "universal", type = type, dev = madmad))
  list(x = x, y = y, wavelet = paste0("db", number), threshold = type, grid_y = grid$gridy, fitted = fit)
}
noisy <- function(x, ...) case(x, round(sin(9 * x) + (x > 0.6) + rnorm(length(x), sd = 0.2), 4), ...)
uniform <- function(n, digits = 6) round(runif(n), digits)
crash <- read.csv("data/motorcycle.csv")
rabbits <- read.csv("data/rabbits.csv")

write_json(list(
  case(crash$times, crash$accel, 2), case(rabbits$age, log(rabbits$weight), 2),
  noisy(uniform(20), 2), noisy(uniform(128), 1), noisy(uniform(129), 3, "soft"),
  noisy(uniform(200, 2), 4), noisy(uniform(100), 8),
  noisy(round(c(runif(150, 0, 0.2), runif(100, 0.7, 1)), 6), 2)
), "tests/reference/wavethresh.json", digits = I(12), auto_unbox = TRUE)

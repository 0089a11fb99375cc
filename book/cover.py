"""Draw cover.png, the picture on the front page and in the README."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fdalab as fl
from fdalab import course

course.use_style()
figure, ((curves, wavelets), (robust, additive)) = plt.subplots(2, 2, figsize=(9, 5.4))

weather = fl.datasets.canadian_weather()
fl.smooth(weather.t, weather.values, fl.Fourier((1, 365), 7)).plot(curves)
curves.set(title="I. Treat a curve as one observation", xlabel="Day", ylabel="Temperature (°C)")

rng = np.random.default_rng(0)
x = rng.uniform(size=600)
signal = 4 * np.sin(4 * np.pi * x) - 5 * ((x > 0.3) & (x < 0.72))
fl.wavelet_regression(x, signal + rng.normal(0, 0.6, 600)).plot(wavelets)
wavelets.set(title="II. Follow a jump", xlabel="x", ylabel="y (simulated)")

years = fl.datasets.central_england().groupby("year", as_index=False)["temperature"].mean()[-62:]
years["temperature"] *= np.where(years["year"] == 1955, 10, 1)
robust.plot(years["year"], years["temperature"], ".", color="0.6")
for loss, style, name in [("huber", "-", "robust"), ("ls", "--", "least squares")]:
    robust.plot(years["year"], fl.rlm("temperature ~ year", years, loss).fitted, style, label=name)
robust.set(title="III. Survive a planted typing error", xlabel="Year", ylabel="Temperature (°C)")
robust.set_ylim(7.5, 14)
robust.annotate("↑ 93 °C", (1954, 11.5))
robust.legend()

smog = fl.gam("log(Ozone) ~ s(Wind) + s(Temp)", fl.datasets.airquality())
smog.plot(additive, "s(Wind)", residuals=True, rug=False)
additive.set(title="IV. Let the data draw the effect", xlabel="Wind (mph)")
additive.set_ylabel("Effect on log ozone")

figure.savefig(Path(__file__).with_name("cover.png"), dpi=130, metadata={"Software": None})

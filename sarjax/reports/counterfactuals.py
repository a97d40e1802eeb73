"""What an X-Fake-style explainer finds missing in generated chips (Φ-GAN, figure 4)."""

import numpy as np

from sarjax import canvas
from sarjax.evaluation.xfake import Explanation
from sarjax.physics.regions import centre_crop
from sarjax.reports.views import Views

CAPTION = (
    "Each generated chip is changed a little, towards one whose class and azimuth a Bayesian classifier is "
    "sure of. Red is scattering that was added, blue scattering that was taken away. "
    "p is the probability of the right class, and u the uncertainty."
)


@canvas.themed
def draw(name: str, views: Views, explanation: Explanation) -> canvas.Plate:
    figure, grid = canvas.panels(["Real", name, "Counterfactual", "Difference"], views.headings())
    real = centre_crop(views.real, explanation.images.shape[-1])
    reach = max(float(np.abs(explanation.differences).max()), 0.1)
    for view, (truth, before, after, difference) in enumerate(grid.T):
        canvas.show_chip(truth, real[view])
        canvas.show_chip(before, explanation.images[view])
        canvas.show_chip(after, explanation.counterfactuals[view])
        for axes, assessed in ((before, explanation.before), (after, explanation.after)):
            canvas.tag(axes, f"p {assessed['probability'][view]:.2f}, u {assessed['uncertainty'][view]:.2f}")
        difference.imshow(explanation.differences[view], cmap="RdBu_r", vmin=-reach, vmax=reach)
    canvas.colour_bar(grid[-1, -1], reach, "{:+.2f}")
    return canvas.Plate("counterfactuals", figure, "X-Fake-style counterfactuals", CAPTION)

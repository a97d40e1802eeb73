"""The add-ons that suit any backbone with a discriminator of images."""

from sarjax.methods.gan import ada, aids, diffaugment, diggan, lecam, phi

# The aids come last, because their warm start delays the phases of all the parts before them.
REGULARISERS = (ada.Ada, diffaugment.DiffAugment, lecam.LeCam, diggan.DigGAN, phi.Phi, aids.Aids)

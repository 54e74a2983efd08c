"""OpenFresco's TCP protocols, and the driver of the lab controllers that speak them."""

"""The histogram networks: the published one and the default, and the detail model made with them."""

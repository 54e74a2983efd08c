"""The numerical side of a test: structures, integrators and ground motions."""

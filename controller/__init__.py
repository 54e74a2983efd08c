"""Studies, tests, learning and campaigns. Import from the subpackages; this one stays light."""

"""Whole tests at other laboratories, over MQTT."""

"""MQTT: the connection to a broker, and the wire protocol over it. Importing this does not load aiomqtt."""

from .broker import PASSWORD_VARIABLE, Broker, check_topic

__all__ = ["PASSWORD_VARIABLE", "Broker", "check_topic"]
